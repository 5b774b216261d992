import type { RecordReport } from '../src/protocol/record-report.js';
import { describeError } from './host/describe.js';
import { exported, fenceStdio, loadModule } from './host/load.js';
import { recordsAndContext, type RecordContext } from './host/records.js';
import { Results } from './host/results.js';
import { serve, type Work } from './host/serve.js';

type Transform = (record: string, context: RecordContext) => unknown;

/** The host for --module. It stops at a record that fails, and then gives a report. */
async function handle(transform: Transform, work: Work): Promise<RecordReport | undefined> {
  const { batches, context, headerRecords } = recordsAndContext(work);
  const results = new Results(work.write);
  const report = { headerRecords, stretches: results.stretches };
  for (const records of batches) {
    for (const record of records) {
      try {
        let result = transform(record, context);
        if (typeof result === 'object' && result !== null) result = await (result as Promise<unknown>);
        if (typeof result !== 'object' || result === null) results.add(lineOf(result));
        else results.add(Symbol.asyncIterator in result ? await awaitedLinesOf(result) : linesOf(result));
      } catch (error) {
        results.fail(error);
      }
      if (results.hasFailure) return report;
    }
  }
  results.flush();
  return results.hasFailure ? report : undefined;
}

/** An array or a generator gives a line for each of its items. */
function linesOf(results: object): string {
  const isSeveral = Array.isArray(results) || (Symbol.iterator in results && 'next' in results);
  return isSeveral ? Array.from(results as Iterable<unknown>, lineOf).join('') : lineOf(results);
}

async function awaitedLinesOf(results: object): Promise<string> {
  let text = '';
  for await (const result of results as AsyncIterable<unknown>) text += lineOf(result);
  return text;
}

function lineOf(result: unknown): string {
  if (typeof result === 'string') return `${result}\n`;
  if (result === undefined || result === null) return '';
  const article = typeof result === 'object' ? 'an' : 'a';
  throw new TypeError(`a result must be a string or undefined, not ${article} ${typeof result}`);
}

fenceStdio();
void loadModule().then((module) => {
  const transform = exported<Transform>(module, 'default');
  return serve((work) => handle(transform, work), describeError);
});

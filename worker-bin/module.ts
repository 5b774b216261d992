import { describeError } from './host/describe.js';
import { exported, fenceStdio, loadModule } from './host/load.js';
import { recordsAndContext, type RecordContext } from './host/records.js';
import { serve, type Work } from './host/serve.js';
import { TextBuffer } from './host/text-buffer.js';

type Transform = (record: string, context: RecordContext) => unknown;

/** The host for --module. */
async function handle(transform: Transform, work: Work): Promise<void> {
  const { batches, context } = recordsAndContext(work);
  const output = new TextBuffer(work.write);
  for (const records of batches) {
    for (const record of records) {
      let result = transform(record, context);
      if (typeof result === 'object' && result !== null) result = await (result as Promise<unknown>);
      if (typeof result === 'string') output.add(`${result}\n`);
      else if (result !== undefined && result !== null) throw wrongResultError(result);
    }
  }
  output.flush();
}

function wrongResultError(result: unknown): TypeError {
  const article = typeof result === 'object' ? 'an' : 'a';
  return new TypeError(`the module must return a string or undefined, not ${article} ${typeof result}`);
}

fenceStdio();
void loadModule().then((module) => {
  const transform = exported<Transform>(module, 'default');
  return serve((work) => handle(transform, work), describeError);
});

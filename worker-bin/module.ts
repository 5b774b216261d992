import { exported, fenceStdio, loadModule } from './host/load.js';
import { recordsOf, splitHeader } from './host/records.js';
import { serve, type Work } from './host/serve.js';
import { TextBuffer } from './host/text-buffer.js';

type Transform = (record: string, context: { path: string; header: string | undefined }) => unknown;

/** The host for --module. */
async function handle(transform: Transform, work: Work): Promise<void> {
  const { header, rest } = splitHeader(work);
  const headerRecords = [...recordsOf([header], work.layout.format, true)].flat();
  const context = { path: work.path, header: headerRecords.at(-1) };
  const output = new TextBuffer(work.write);
  const run = async (records: readonly string[]): Promise<void> => {
    for (const record of records) {
      let result = transform(record, context);
      if (typeof result === 'object' && result !== null) result = await (result as Promise<unknown>);
      if (typeof result === 'string') output.add(`${result}\n`);
      else if (result !== undefined && result !== null) throw new TypeError(`the module must return a string or undefined, not ${typeof result === 'object' ? 'an' : 'a'} ${typeof result}`);
    }
  };
  if (work.start === 0) await run(headerRecords);
  for (const records of recordsOf(rest, work.layout.format, work.start === 0 && header.length === 0)) await run(records);
  output.flush();
}

fenceStdio();
void loadModule().then((module) => {
  const transform = exported<Transform>(module, 'default');
  return serve((work) => handle(transform, work));
});

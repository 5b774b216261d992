import t from 'tap';
import { ReportReader, streamingVariables } from '../../dist/lib/src/protocol/streaming.js';

t.test('reporter lines are counted, and other lines pass unchanged', async (t) => {
  const reader = new ReportReader();
  const other = Buffer.from('caf\xe9\nreporter:counter:no amount\n', 'latin1');
  const reports = 'reporter:counter:g,é,5\nreporter:status:first\nreporter:counter:g,é, -2\r\n';
  t.same(reader.take(Buffer.concat([Buffer.from(reports), other])), other, 'the other lines');
  reader.take(Buffer.from('reporter:status: last\n'));
  t.same(reader.report.counters, [{ name: 'g,é', amount: 3 }], 'the counters');
  t.equal(reader.report.status, 'last', 'the status');
});

t.test("only a mapper is told its input, under both of Hadoop's names", async (t) => {
  const request = { path: 'f', range: { start: 7, end: 9 }, attempt: 2 };
  const mapper = streamingVariables({ phase: 'map', index: 0 }, request);
  const reducer = streamingVariables({ phase: 'reduce', index: 3, reducers: 4 }, request);
  t.has(mapper, { mapreduce_map_input_file: 'f', map_input_file: 'f', map_input_start: 7 }, 'a mapper');
  t.equal(reducer.map_input_file, undefined, 'a reducer has no input file');
  t.equal(reducer.mapred_task_id, 'attempt_gangsaw_0001_r_000003_1', 'attempts count from 0');
});

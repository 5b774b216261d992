import { exec, job, split } from '../flow/lines.js';

/** Runs whose flow and watch journals release 0.1.0 wrote. `test/fixtures/write-released.js` says how. */
export const FLOW = {
  files: {
    f: 'b\na\n',
    'tool.sh': 'tr a-z A-Z\n',
    'm.mjs': "export default (_, messages) => messages.post('ready');\n",
    flow:
      split('shout', 'f', ['sh', 'tool.sh'], { output: 'loud' }) +
      job('order', 'mapreduce', {
        after: 'shout',
        path: 'loud',
        map: 'cat',
        reduce: 'cat',
        output: 'sorted',
      }) +
      job('module', './m.mjs', { inputs: 3 }) +
      exec('tell', 'echo told', { after: ['module.ready'] }) +
      exec('last', '[ -e go ]', { after: ['order.complete'] }),
  },
  outputs: { loud: 'B\nA\n', sorted: 'A\nB\n' },
};

export const WATCH = {
  files: { 'in/a': 'a\n', 'in/b': 'b\n', 'tool.sh': 'tr a-z A-Z\n' },
  args: ['watch', 'in', '--output-dir', 'out', '--header', '0', '--', 'sh', 'tool.sh'],
  outputs: { 'out/a': 'A\n', 'out/b': 'B\n' },
};

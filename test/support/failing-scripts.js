import { seq } from './box.js';

/** `seq count`, with a word in place of each of the lines `bad`. */
export function withBadLines(count, ...bad) {
  const all = seq(count).split('\n');
  for (const line of bad) all[line - 1] = `bad${line}`;
  return all.join('\n');
}

export const tracebacks = (run) => run.stderr.split('Traceback').length - 1;
export const withoutNotices = (run) => run.stderr.replace(/^gangsaw: .*\n/gm, '');

/** Python scripts that fail on a line which is no number. */
export const SCRIPTS = {
  'crash.py': `import sys
for line in sys.stdin:
    print(2 * int(line))
`,
  'validate.py': `import sys
status = 0
for line in sys.stdin:
    if not line.strip().isdigit():
        print('invalid:', line.strip())
        print('warning about', line.strip(), file=sys.stderr)
        status = 1
sys.exit(status)
`,
  // No sample holds enough bad lines to set the alert off.
  'check.py': `import sys
count = sum(not line.strip().isdigit() for line in sys.stdin)
if count > 5:
    with open('alerts', 'a') as alerts:
        print('alert', count, file=alerts)
    print('CRITICAL', count)
    sys.exit(2)
print('OK', count)
`,
  'load.py': `import sqlite3, sys
db = sqlite3.connect(sys.argv[1])
db.execute('create table if not exists t (n)')
for count, line in enumerate(sys.stdin, 1):
    db.execute('insert into t values (?)', (int(line),))
    if count % 1000 == 0:
        db.commit()
        print('loaded', count)
db.commit()
`,
  'post.py': `import http.client, sys
for line in sys.stdin:
    number = int(line)
    connection = http.client.HTTPConnection('127.0.0.1', int(sys.argv[1]))
    connection.request('POST', '/', str(number))
    print(number, connection.getresponse().status)
`,
};

import { createRequire } from 'node:module';
import { reasonOf, usageError } from '../../model/errors.js';
import type { Format } from '../../model/format.js';
import type { StartTest } from '../../records/grouper.js';

/** With the limit on the bytes that are matched, this bounds the time that one line can take. */
const INSTRUCTIONS_MAX = 2000;

const tests = new Map<string, StartTest>();

/** A format's `--record-start`, compiled. Throws for a pattern that cannot be used. */
export function startTestOf({ grouping }: Format): StartTest | undefined {
  const pattern = grouping?.recordStart;
  if (pattern === undefined) return undefined;
  const test = tests.get(pattern) ?? compileRecordStart(pattern);
  tests.set(pattern, test);
  return test;
}

/** RE2 takes time in proportion to the line, whatever the pattern. Only a run with a pattern loads it. */
function compileRecordStart(pattern: string): StartTest {
  const { RE2JS } = createRequire(import.meta.url)('re2js') as typeof import('re2js');
  let compiled: InstanceType<typeof RE2JS>;
  try {
    compiled = RE2JS.compile(pattern);
  } catch (error) {
    const advice = /\(\?<?[=!]|\\[1-9]/.test(pattern)
      ? '. Look-around and back-references are not supported'
      : '';
    throw usageError(`--record-start is not a regular expression: ${reasonOf(error)}${advice}`);
  }
  if (compiled.programSize() > INSTRUCTIONS_MAX)
    throw usageError('--record-start is too large a pattern; match less of the line');
  return (line) => compiled.test(line);
}

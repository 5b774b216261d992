import { withoutBom } from '../records/scanner.js';

const LINES_JUDGED = 50;
/** A JSON string. The group is empty where the string is never closed. */
const STRING = /"(?:[^"\\]|\\.)*("?)/g;

/**
 * Whether an input's start looks like one JSON value on each line.
 * Only brackets and commas are judged: a damaged record is for the command to report.
 */
export function startsWithJsonLines(sample: Buffer): boolean {
  const lines = withoutBom(sample).toString('latin1').split('\n');
  const unendedLine = lines.pop() ?? '';
  const judged = lines.filter((line) => line.trim() !== '').slice(0, LINES_JUDGED);
  const [first] = judged;
  if (first === undefined) return !unendedLine.trimStart().startsWith('[');
  // A value that is spread over lines leaves at least two fragments. A single one is a torn record.
  return !isFragment(first) && judged.filter(isFragment).length < 2;
}

/** Whether an input starts as JSON whose objects or inner arrays are spread over lines. */
export function startsPrettyPrinted(sample: Buffer): boolean {
  const start = withoutBom(sample).toString('latin1').trimStart();
  const opensValue = /^\[?[[{][ \t\r]*\n/.test(start);
  // An array with one element on each line is often made into JSON Lines by grep or sed.
  return opensValue && /[[{][ \t\r]*\n/.test(start.replace(/^\[/, ''));
}

/** Whether a line starts or ends in the middle of a value. */
function isFragment(line: string): boolean {
  const syntax = line.replace(STRING, (text, closingQuote) => (closingQuote ? '' : text));
  const isBalanced = syntax.split(/[[{]/).length === syntax.split(/[\]}]/).length;
  return !isBalanced || /^\s*[,\]}]|[,:]\s*$/.test(syntax);
}

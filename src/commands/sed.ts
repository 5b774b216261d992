/** Text up to an unescaped delimiter, which is the group of the given name. */
const upTo = (delimiter: string): string =>
  String.raw`(?:\\[^]|(?!\k<${delimiter}>)[^\\\n])*\k<${delimiter}>`;
const ADDRESS = String.raw`(?:/(?:\\.|[^\\/\n])*/[IM]*\s*)?(?:!\s*)?`;
const SUBSTITUTE = String.raw`[sy](?<delimiter>[^\\\n])${upTo('delimiter')}${upTo('delimiter')}[gpiImM\d]*`;
/** One command that looks at the current line alone, with at most a pattern for an address. */
const LINE_COMMAND = new RegExp(
  String.raw`[\s;]*(?:${ADDRESS}(?:\{|(?:${SUBSTITUTE}|[dp])(?=[ \t]*(?:[;\n}]|$)))|\}|$)`,
  'y',
);

/** Whether a sed script treats each line by itself: no line address, range, hold space, `n`, `q` or file. */
export function isLineByLine(script: string): boolean {
  for (let index = 0; index < script.length; index = LINE_COMMAND.lastIndex) {
    LINE_COMMAND.lastIndex = index;
    if (!LINE_COMMAND.test(script)) return false;
  }
  return true;
}

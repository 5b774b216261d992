/** An output's lines with their newlines, as text with a character for each byte. */
export function linesOf(output: Buffer): string[] {
  return output.toString('latin1').match(/[^\n]*\n|[^\n]+/g) ?? [];
}

/** Such a line as it is shown in a message. */
export function shownLine(line: string | undefined): string | undefined {
  return line && Buffer.from(line.replace(/\n$/, ''), 'latin1').toString();
}

import { existsSync, writeFileSync } from 'node:fs';
import { explain, usageError } from '../../model/errors.js';
import { isSameFile, pathOfInput } from '../../output/paths.js';
import { columnsOf, isTerminal } from '../../posix/terminal.js';
import { pageOf } from '../../report/page.js';
import { reportsOn } from '../../report/report.js';
import { textOf } from '../../report/text.js';
import { flag, parseFlags, type Syntax } from '../flags.js';
import { print, table } from '../print.js';

export const SYNTAX: Syntax = {
  name: 'report',
  usage: 'EVENTS... [-o report.html] [--json]',
  about:
    'Show what a run did, from the log that --events wrote. ' +
    'Several logs are compared side by side. - is stdin.',
  own: [
    flag('-o, --output <file>', 'also write a page with charts, as one HTML file'),
    flag('--json', 'one JSON object for each log'),
  ],
  groups: [],
  examples: `Examples:
  gangsaw big.log --events run.jsonl -- grep ERROR > errors.log
  gangsaw report run.jsonl
  gangsaw report before.jsonl after.jsonl -o report.html
  gangsaw report run.jsonl --json | jq .workTimes.p95Ms`,
};

export async function main(argv: readonly string[]): Promise<number> {
  const { flags, operands: logs } = parseFlags<{ json?: boolean }>(argv, SYNTAX);
  const { output, json } = flags;
  if (logs.length === 0)
    throw usageError('report needs an event log, as --events writes; see gangsaw report --help');
  if (logs.indexOf('-') !== logs.lastIndexOf('-')) throw usageError('stdin can be read only once');
  if (output !== undefined) checkPagePath(output, logs);
  const reports = await reportsOn(logs);
  if (output !== undefined) writePage(output, await pageOf(reports));
  if (json) print(reports.map(({ figures }) => `${JSON.stringify(figures)}\n`).join(''));
  else print(textOf(reports, isTerminal(1) ? columnsOf(1) : 80, table));
  return 0;
}

function checkPagePath(path: string, logs: readonly string[]): void {
  if (path === '-' || path === '') throw usageError('-o needs the name of a file for the page');
  if (existsSync(path) && logs.some((log) => isSameFile(path, pathOfInput(log))))
    throw usageError(`-o ${path} is one of the logs, and the page would replace it`);
}

function writePage(path: string, html: string): void {
  try {
    writeFileSync(path, html);
  } catch (error) {
    throw explain(`cannot write ${path}`, error);
  }
}

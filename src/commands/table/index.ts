import { basename } from 'node:path';
import { AWKS } from './awk.js';
import { BYTE_TOOLS } from './byte-tools.js';
import { GREPS } from './grep.js';
import { INTERPRETERS, VERSIONED_INTERPRETER } from './interpreters.js';
import { JQS } from './jq.js';
import { MILLER } from './miller.js';
import type { Family, Row } from './row.js';
import { SEDS } from './sed.js';
import { SEQKIT } from './seqkit.js';
import { SYSTEM_TOOLS } from './system-tools.js';
import { TEXT_TOOLS } from './text-tools.js';
import { TR } from './tr.js';

/** The table of commands. To teach gangsaw a command, add a row to its family, or a family here. */
export const FAMILIES: readonly Family[] = [
  TEXT_TOOLS,
  TR,
  GREPS,
  BYTE_TOOLS,
  SYSTEM_TOOLS,
  INTERPRETERS,
  AWKS,
  SEDS,
  JQS,
  MILLER,
  SEQKIT,
];

const ROWS = new Map<string, Row>();
for (const family of FAMILIES) {
  for (const [names, row] of Object.entries(family)) {
    for (const name of names.split(' ')) ROWS.set(name, row);
  }
}

/** The row for a program's name or path. A program that the table lacks gets a row that claims nothing. */
export function rowOf(program: string): Row {
  const name = basename(program);
  const row = ROWS.get(name);
  if (row) return row;
  const unversioned = VERSIONED_INTERPRETER.exec(name)?.[1] ?? '';
  return { split: 'unknown', interpreter: ROWS.get(unversioned)?.interpreter };
}

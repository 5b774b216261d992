import type { Family } from './row.js';

export const SYSTEM_TOOLS: Family = {
  'echo printf date seq yes expr basename dirname': { split: 'unknown', ignoresInput: true },
  'ls find ps pgrep pwd hostname id uname mktemp': { split: 'unknown', ignoresInput: true },
  'touch cp mv rm ln install sqlite3 tee': { split: 'unknown', writesOperands: true },
};

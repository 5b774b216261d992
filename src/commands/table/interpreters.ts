import { findPerlObjection } from '../perl/objection.js';
import type { Family } from './row.js';

export const INTERPRETERS: Family = {
  'sh bash dash ash ksh zsh tclsh': { split: 'unknown', interpreter: 'shell' },
  'python pypy': { split: 'unknown', interpreter: 'python' },
  perl: { split: 'unknown', interpreter: 'other', findObjection: findPerlObjection },
  'ruby php lua node nodejs Rscript julia source .': { split: 'unknown', interpreter: 'other' },
};

/** An interpreter's name with a version, such as `python3.12`. The group is the name without it. */
export const VERSIONED_INTERPRETER = /^(python|pypy|perl|ruby|php|lua)[\d.]+$/;

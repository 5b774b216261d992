import { coresAvailable } from '../posix/cpu-allowance.js';

/** Each of these libraries starts a thread for every core unless it is told otherwise. */
const VARIABLES = [
  'OMP_NUM_THREADS',
  'OPENBLAS_NUM_THREADS',
  'MKL_NUM_THREADS',
  'BLIS_NUM_THREADS',
  'VECLIB_MAXIMUM_THREADS',
  'NUMEXPR_NUM_THREADS',
  'NUMBA_NUM_THREADS',
  'RAYON_NUM_THREADS',
  'POLARS_MAX_THREADS',
];

let cores: number | undefined;

/**
 * The variables that give one of so many workers its share of the cores. None where the user has set any,
 * since most of those libraries go by OMP_NUM_THREADS unless they have a variable of their own.
 */
export function threadCountsFor(slots: number, isSet: (name: string) => boolean): Record<string, number> {
  if (slots <= 1 || VARIABLES.some(isSet)) return {};
  cores ??= coresAvailable();
  const share = Math.max(1, Math.floor(cores / slots));
  return Object.fromEntries(VARIABLES.map((name) => [name, share]));
}

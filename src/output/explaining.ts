import { explain } from '../model/errors.js';

/** Runs `action`, and puts `doing` in front of a system error that it throws. */
export function explaining<Result>(doing: string, action: () => Result): Result {
  try {
    return action();
  } catch (error) {
    throw explain(doing, error);
  }
}

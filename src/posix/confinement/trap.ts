// How a call that the filter passes on reaches the manager, and what the manager can answer.
import type { Request } from './request.js';

export type TrapKind = 'listener' | 'ptrace';

export type Answer =
  /** The kernel makes the call. */
  | { readonly kind: 'proceed' }
  /** The call is not made, and gives this errno. With 0 it succeeds, and gives the value. */
  | { readonly kind: 'result'; readonly errno: number; readonly value?: number }
  /** The call gives what this descriptor from `openSync` is open on. The descriptor is then closed here. */
  | { readonly kind: 'descriptor'; readonly fd: number; readonly closeOnExec: boolean };

export const PROCEED: Answer = { kind: 'proceed' };
export const SUCCEED: Answer = { kind: 'result', errno: 0 };

export function fail(number: number): Answer {
  return { kind: 'result', errno: number };
}

export interface Supervisor {
  readonly answer: (request: Request) => Answer;
  /** An answer could not be carried out, so the command has met an error that a real run would not. */
  readonly onFailedAnswer: () => void;
}

/** Takes the calls of one confined run to its supervisor, from the event loop. */
export interface Trap {
  /** Whether every process of the run has gone. */
  readonly isUnused: boolean;
  /** From now on, no call that the filter passes on is made. */
  close(): void;
}

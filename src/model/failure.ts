import { constants } from 'node:os';
import { GangsawError, STATUS, reasonOf } from './errors.js';
import { signalInStatus } from './shells.js';
import { formatDuration } from './units.js';

/** Why an attempt, or a job, did not finish. */
export type Failure =
  /** `mayBeAgentsFault`: another agent may have the program that this one could not run. */
  | { kind: 'exited'; code: number; mayBeAgentsFault?: true }
  | { kind: 'signalled'; signal: number }
  | { kind: 'timedOut'; afterMs: number }
  | { kind: 'saidFail'; reason: string }
  | { kind: 'answeredEarly' }
  | { kind: 'couldNotFork' }
  | { kind: 'brokeProtocol'; detail: string }
  | { kind: 'leftInputUnread' }
  /** `instead` is what the command has left in the file's directory. */
  | { kind: 'leftNoFile'; placeholder: string; instead?: string }
  | { kind: 'cannotRun'; command: string; reason: string; status: number }
  /** Under --each, no command can be given the record. */
  | { kind: 'unusableRecord'; reason: string; status: number }
  | { kind: 'keepsDying'; times: number; last: Failure }
  | { kind: 'agentLost'; agent: string; how: string }
  /** Redis or the client lost the work. Neither the worker nor its agent is at fault. */
  | { kind: 'clusterInterrupted'; cause: string }
  | { kind: 'error'; message: string; status: number };

export function failureOf(error: unknown): Failure {
  return {
    kind: 'error',
    message: reasonOf(error),
    status: error instanceof GangsawError ? error.status : STATUS.gangsaw,
  };
}

export function describeFailure(failure: Failure): string {
  switch (failure.kind) {
    case 'exited':
      return `exited with status ${failure.code}`;
    case 'signalled':
      return `killed by ${signalName(failure.signal)}`;
    case 'timedOut':
      return `timed out after ${formatDuration(failure.afterMs)}`;
    case 'saidFail':
      return `the worker said fail${failure.reason && `: ${failure.reason}`}`;
    case 'answeredEarly':
      return 'the worker said done before it had read its whole work';
    case 'couldNotFork':
      return 'its shell could not start a process';
    case 'brokeProtocol':
      return `the worker broke the persistent protocol: ${failure.detail}`;
    case 'leftInputUnread':
      return (
        'the command succeeded with its input unread, so its answer would be wrong or repeated. ' +
        'Each work arrives on stdin: have the command read all of it, ' +
        "or give {in} where it wants the input's name"
      );
    case 'leftNoFile': {
      const instead = failure.instead === undefined ? '' : `, but one named ${failure.instead}`;
      return `the command left no file at ${failure.placeholder}${instead}`;
    }
    case 'cannotRun':
      return `cannot run ${failure.command}: ${failure.reason}`;
    case 'unusableRecord':
      return failure.reason;
    case 'keepsDying':
      return (
        `cannot keep a worker alive: it died ${failure.times} times in a row before taking a work ` +
        `(last: ${describeFailure(failure.last)})`
      );
    case 'agentLost':
      return `agent ${failure.agent} ${failure.how}`;
    case 'clusterInterrupted':
      return failure.cause;
    case 'error':
      return failure.message;
  }
}

/** The exit status for a failure that is final. It never reads as success or as "no result". */
export function statusOf(failure: Failure, okExit: readonly number[]): number {
  const status = ownStatus(failure);
  return status === 0 || okExit.includes(status) ? STATUS.gangsaw : status;
}

/** Whether the same command could do better on a second try, or on other records. */
export function isRetryable(failure: Failure): boolean {
  if (failure.kind === 'exited' && failure.mayBeAgentsFault) return true;
  if (failure.kind === 'exited') return failure.code !== STATUS.cannotRun && failure.code !== STATUS.notFound;
  return [
    'signalled',
    'timedOut',
    'saidFail',
    'answeredEarly',
    'couldNotFork',
    'leftNoFile',
    'agentLost',
    'clusterInterrupted',
  ].includes(failure.kind);
}

/** Whether the status is the command's own answer. A program may pass a child's kill on as 128 + N. */
export function isOrdinaryExit(failure: Failure): boolean {
  const { SIGKILL, SIGTERM } = constants.signals;
  if (failure.kind !== 'exited') return false;
  const signal = signalInStatus(failure.code);
  return signal !== SIGKILL && signal !== SIGTERM;
}

function ownStatus(failure: Failure): number {
  if (failure.kind === 'exited') return failure.code;
  if (failure.kind === 'signalled') return 128 + failure.signal;
  if (failure.kind === 'timedOut') return STATUS.timeout;
  if (failure.kind === 'saidFail') return 1;
  return 'status' in failure ? failure.status : STATUS.gangsaw;
}

function signalName(signal: number): string {
  return Object.entries(constants.signals).find(([, number]) => number === signal)?.[0] ?? `signal ${signal}`;
}

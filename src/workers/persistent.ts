import { constants } from 'node:os';
import { STATUS } from '../model/errors.js';
import { failureOf, type Failure } from '../model/failure.js';
import { KiB, TERMINATE_GRACE_MS } from '../model/limits.js';
import type { Attempt, AttemptListener, AttemptRequest, Outcome } from '../model/ports.js';
import type { FeedSource } from '../model/source.js';
import { formatDuration } from '../model/units.js';
import type { Program } from '../model/worker.js';
import { readSome } from '../posix/descriptor.js';
import { Watch } from '../posix/pipes/watch.js';
import { awaitsStdin } from '../posix/processes/awaits-stdin.js';
import { Child } from '../posix/processes/child.js';
import type { Exit } from '../posix/processes/reaper.js';
import { ReplyDecoder, workLine, type Reply } from '../protocol/frames.js';
import { Feed, type FeedListener } from './feed.js';
import { FramedSource } from './framed-source.js';
import type { Launcher } from './launcher.js';

/** A model may take long to load, so a worker that is not ready is reported early and given up on late. */
const READY_NOTICE_MS = 10_000;
/** By then, an ordinary script has most likely begun to wait for its input. */
const STDIN_CHECK_MS = 2000;
const READY_MS_MAX = 1_800_000;
/** Under --timeout, a worker has this many time-outs to start, which may take longer than any work. */
const READY_TIMEOUTS = { count: 5, leastMs: 3000 };
/** For a worker that has been told there is no more work, to save what it has. */
const EXIT_GRACE_MS = 10 * TERMINATE_GRACE_MS;

const PROTOCOL_ADVICE =
  '--persistent needs a program that speaks the protocol in docs/workers.md. ' +
  'Leave it out for an ordinary script, or give --module to load a Python or JavaScript function once';

const scratch = Buffer.allocUnsafeSlow(256 * KiB);

/** The work that a worker has been given. */
interface Assignment {
  readonly request: AttemptRequest<FeedSource>;
  readonly listener: AttemptListener;
  /** Set once the worker is ready and the work is on its way. */
  feed?: Feed;
  /** What the feed reads, for a worker that takes records and not bytes. */
  frames?: FramedSource;
  /** How much of the output's end is the worker's report on its records. */
  reportBytes?: number;
}

function failedOutcome(failure: Failure, { reportBytes }: Assignment): Outcome {
  if (reportBytes === undefined) return { kind: 'failed', failure };
  return { kind: 'failed', failure, hasWholeOutput: true, reportBytes };
}

/** One process that speaks the persistent protocol, from its start to its death. */
export class PersistentProcess {
  #state: 'starting' | 'ready' | 'leaving' | 'gone' = 'starting';
  readonly #launcher: Launcher;
  readonly #program: Program;
  readonly #slot: number;
  readonly #decoder: ReplyDecoder;
  #child!: Child;
  #stdout: Watch | undefined;
  #timer: NodeJS.Timeout | undefined;
  #assignment: Assignment | undefined;
  /** Why we killed the worker, where that was its own fault. */
  #fault: Failure | undefined;
  #wasReady = false;
  /** The worker was told that there is no more work. */
  #retired = false;
  #isNodeStuck = false;

  private constructor(launcher: Launcher, program: Program, slot: number) {
    this.#launcher = launcher;
    this.#program = program;
    this.#slot = slot;
    this.#decoder = new ReplyDecoder(program.shipped !== undefined);
  }

  static start(launcher: Launcher, program: Program, slot: number): PersistentProcess | Outcome {
    const worker = new PersistentProcess(launcher, program, slot);
    const child = launcher.launch(program, { slot, onExit: (exit) => worker.#onExit(exit) });
    if (!(child instanceof Child)) return child;
    worker.#child = child;
    worker.#stdout = new Watch(child.stdout, 'readable', () => worker.#read());
    worker.#timer = setTimeout(() => worker.#checkStdinWait(), STDIN_CHECK_MS);
    launcher.listener.spawned(slot, child.pid);
    return worker;
  }

  get isUsable(): boolean {
    return this.#state === 'starting' || this.#state === 'ready';
  }

  take(request: AttemptRequest<FeedSource>, listener: AttemptListener): Attempt {
    const assignment: Assignment = { request, listener };
    this.#assignment = assignment;
    if (this.#state === 'ready') this.#send(assignment);
    else if (request.timeoutMs !== undefined)
      this.#limitStart(Math.max(READY_TIMEOUTS.leastMs, READY_TIMEOUTS.count * request.timeoutMs));
    return {
      progress: () => ({
        consumed:
          this.#assignment === assignment && assignment.feed
            ? Math.max(0, (assignment.frames?.framedTo ?? assignment.feed.readTo) - request.range.start)
            : 0,
        produced: request.output.size,
        waiting: this.#child.isHeld,
      }),
      withdraw: () => {
        if (this.#assignment === assignment && !assignment.feed) this.#endAssignment({ kind: 'deferred' });
      },
      stop: (how) => {
        if (this.#assignment !== assignment) return;
        // A worker that is still loading has lost nothing, and is kept for the next work.
        if (assignment.feed) this.#kill(how);
        else this.#endAssignment({ kind: 'deferred' });
      },
    };
  }

  /** Tells the worker that there is no more work. */
  retire(): void {
    if (!this.isUsable) return;
    if (this.#state === 'starting' || this.#assignment) return this.#kill('ask');
    this.#state = 'leaving';
    this.#retired = true;
    this.#child.closeStdin();
    this.#timer = setTimeout(() => this.#child.stop('ask'), EXIT_GRACE_MS);
  }

  #send(assignment: Assignment): void {
    const { request, listener } = assignment;
    const { path, attempt, line, header, range, source } = request;
    const info = {
      path,
      start: range.start,
      attempt,
      headerBytes: header.length,
      line,
      layout: this.#program.shipped && request.layout,
    };
    const lead = workLine(header.length + Math.min(range.end, source.size) - range.start, info);
    const feedListener: FeedListener = {
      fed: () => {},
      failed: (error) => this.#kill('force', failureOf(error)),
    };
    if (this.#program.shipped?.language === 'python') {
      assignment.frames = new FramedSource(request);
      const framed = { ...request, source: assignment.frames, range: { start: 0, end: Infinity } };
      assignment.feed = new Feed(this.#child, framed, lead, feedListener);
    } else {
      assignment.feed = new Feed(this.#child, request, Buffer.concat([lead, header]), feedListener);
    }
    listener.started(this.#child.pid);
    assignment.feed.pump();
  }

  /** Reads one chunk of replies. Returns whether there may be more. */
  #read(): boolean {
    const count = this.#stdout ? readSome(this.#child.stdout, scratch) : -1;
    if (count === 0) {
      this.#stdout?.close();
      this.#stdout = undefined;
      // A worker that closes its stdout is usually dying. If it is not, it can never answer.
      if (this.isUsable)
        this.#restartTimer(TERMINATE_GRACE_MS, () => this.#failProtocol('it closed its stdout'));
    }
    if (count <= 0) return false;
    try {
      for (const reply of this.#decoder.decode(scratch.subarray(0, count)))
        if (this.isUsable) this.#onReply(reply);
    } catch (error) {
      this.#kill('force', failureOf(error));
    }
    return this.isUsable;
  }

  #onReply(reply: Reply): void {
    const assignment = this.#assignment;
    if (reply.kind === 'stray') this.#failProtocol(reply.detail);
    else if (reply.kind === 'ready') {
      if (this.#state === 'ready') return this.#failProtocol('it said ready twice');
      clearTimeout(this.#timer);
      this.#state = 'ready';
      this.#wasReady = true;
      if (assignment && !this.#child.exit) this.#send(assignment);
    } else if (!assignment?.feed)
      this.#failProtocol(
        `it said ${reply.kind} ${this.#state === 'starting' ? 'before ready' : 'with no work to do'}`,
      );
    else if (reply.kind === 'data') assignment.request.output.append(reply.bytes);
    else if (reply.kind === 'report') {
      assignment.request.output.append(reply.bytes);
      assignment.reportBytes = (assignment.reportBytes ?? 0) + reply.bytes.length;
    } else {
      const said: Failure | undefined =
        reply.kind === 'fail' ? { kind: 'saidFail', reason: reply.reason } : undefined;
      this.#child.drainLines();
      const failedCommand = this.#child.script?.failedCommand;
      if (failedCommand) this.#kill('force', failedCommand);
      // The worker would take the rest of this work for the next one's first line.
      else if (!assignment.feed.isAllRead) this.#kill('force', said ?? { kind: 'answeredEarly' });
      else this.#endAssignment(said ? failedOutcome(said, assignment) : { kind: 'done' });
    }
  }

  #endAssignment(outcome: Outcome): void {
    if (!this.#assignment) return;
    const { feed, listener } = this.#assignment;
    this.#assignment = undefined;
    feed?.stop();
    this.#child.drainLines();
    listener.ended(outcome);
  }

  #failProtocol(detail: string): void {
    this.#kill('force', this.#protocolFailure(detail));
  }

  /** A user's program that fails before it has said ready is most likely an ordinary script. */
  #protocolFailure(detail: string): Failure {
    const needsAdvice = !this.#wasReady && !this.#program.shipped;
    return { kind: 'brokeProtocol', detail: needsAdvice ? `${detail}. ${PROTOCOL_ADVICE}` : detail };
  }

  #kill(how: 'ask' | 'force', fault?: Failure): void {
    if (this.#state === 'gone') return;
    if (this.isUsable) this.#fault = fault;
    this.#state = 'leaving';
    this.#assignment?.feed?.stop();
    this.#child.stop(how);
  }

  #onExit(exit: Exit): void {
    // The worker's last answer may still be in the pipe.
    while (this.#read());
    const diedUnasked = this.isUsable;
    const wasStarting = this.#state === 'starting';
    const hasJustEnded = wasStarting && exit.kind === 'exited' && exit.code === 0;
    const ending = hasJustEnded ? this.#protocolFailure('it exited before it had said ready') : exit;
    const failure = this.#fault ?? this.#child.script?.failedCommand ?? ending;
    const assignment = this.#assignment;
    this.#state = 'gone';
    clearTimeout(this.#timer);
    this.#stdout?.close();
    if (diedUnasked) this.#child.stop('force');
    if (diedUnasked || this.#fault)
      this.#launcher.listener.died(this.#slot, this.#child.pid, failure, !assignment && this.#wasReady);
    if (this.#retired && exit.kind === 'exited' && exit.code !== 0)
      this.#launcher.listener.notice(
        `a persistent worker exited with status ${exit.code} after its last work`,
      );
    const isAbort =
      exit.kind === 'signalled' && (exit.signal === constants.signals.SIGABRT || this.#isNodeStuck);
    const { shipped } = this.#program;
    const isNode = shipped !== undefined && shipped.language === undefined;
    const lackedThreads = wasStarting && isNode && isAbort;
    const tookNoWork = diedUnasked && !assignment?.feed?.readBytes;
    if (lackedThreads)
      this.#endAssignment({ kind: 'deferred', shortage: 'too few processes for Node to start' });
    else this.#endAssignment({ kind: tookNoWork ? 'diedOnStart' : 'failed', failure });
    void this.#launcher.dispose(this.#child);
  }

  #limitStart(ms: number): void {
    const message =
      `the worker has not said ready after ${formatDuration(ms)}; ` +
      'it must print "ready" and flush its stdout, or be given a longer --timeout';
    if (ms >= READY_MS_MAX) return;
    this.#restartTimer(ms, () => {
      if (this.#isStillStarting()) this.#kill('force', { kind: 'error', message, status: STATUS.timeout });
    });
  }

  #checkStdinWait(): void {
    this.#restartTimer(READY_NOTICE_MS - STDIN_CHECK_MS, () => this.#onSlowStart());
    this.#failIfAwaitingStdin();
  }

  /** Nothing is sent before `ready`, so such a worker would wait for ever. */
  #failIfAwaitingStdin(): void {
    const { pid, stdin } = this.#child;
    if (stdin === undefined || !awaitsStdin(pid, stdin)) return;
    if (this.#isStillStarting()) this.#failProtocol('it reads its stdin before it has said ready');
  }

  /** A timer can fire while the worker's `ready` lies unread in the pipe, so the pipe is read first. */
  #isStillStarting(): boolean {
    while (this.#state === 'starting' && this.#read());
    return this.#state === 'starting';
  }

  #onSlowStart(): void {
    this.#failIfAwaitingStdin();
    if (!this.#isStillStarting()) return;
    // Node hangs like this when it cannot have its threads.
    this.#isNodeStuck = this.#program.shipped?.startsAtOnce === true;
    if (this.#isNodeStuck) return this.#child.stop('force');
    const detail = (ms: number): string => `has not said ready after ${formatDuration(ms)}`;
    this.#launcher.listener.notice(
      this.#program.shipped
        ? `a worker is still loading its module after ${formatDuration(READY_NOTICE_MS)}`
        : `a persistent worker ${detail(READY_NOTICE_MS)}; ` +
            `once it can take work, it must print "ready" and flush its stdout. ${PROTOCOL_ADVICE}`,
    );
    this.#restartTimer(READY_MS_MAX - READY_NOTICE_MS, () =>
      this.#failProtocol(`it ${detail(READY_MS_MAX)}`),
    );
  }

  #restartTimer(ms: number, then: () => void): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(then, ms);
  }
}

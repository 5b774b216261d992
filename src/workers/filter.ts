import { describeFailure, failureOf, type Failure } from '../model/failure.js';
import { argumentsFor } from '../model/item.js';
import type { Attempt, AttemptListener, AttemptRequest, Outcome, Progress } from '../model/ports.js';
import { lengthOf } from '../model/range.js';
import type { FeedSource } from '../model/source.js';
import type { FilterWorker } from '../model/worker.js';
import { Child, type ChildOptions } from '../posix/processes/child.js';
import type { Exit } from '../posix/processes/reaper.js';
import { ReportReader, streamingVariables } from '../protocol/streaming.js';
import { Drain } from './drain.js';
import { Feed } from './feed.js';
import type { Launch, Launcher } from './launcher.js';
import { StderrSigns } from './stderr-signs.js';
import { readTap } from './tap.js';

/** How long a failed filter's stdout may stay open, as it does for `exec > >(tee log)` or for a daemon. */
const FAILED_OUTPUT_MS = 1000;

/** Takes over a confined filter's spawn. */
export interface ConfinementHooks extends Required<Pick<ChildOptions, 'spawn'>> {
  /** Takes a sample's stderr, which is not shown. */
  readonly onStderr?: (lines: Buffer) => void;
  /** `gone` resolves once the filter's processes have, with the name of one that had to be killed. */
  readonly onDisposing?: (gone: Promise<string | undefined>) => void;
}

/** One process for one work: its range on stdin, its result on stdout. */
export class FilterAttempt implements Attempt {
  readonly #launcher: Launcher;
  readonly #worker: FilterWorker;
  readonly #request: AttemptRequest<FeedSource>;
  readonly #listener: AttemptListener;
  readonly #confinement: ConfinementHooks | undefined;
  readonly #reports: ReportReader | undefined;
  readonly #signs = new StderrSigns();
  /** Unset once the attempt is over. */
  #live: { child: Child; feed: Feed } | undefined;
  /** Unset once stdout has ended. */
  #stdout: Drain | undefined;
  /** Trims and stops that came while the process was being started. Unset once it has been. */
  #earlyOrders: (() => void)[] | undefined = [];
  #stopping = false;
  #failedOutputTimer: NodeJS.Timeout | undefined;
  /** Why a shipped filter says that it has failed. */
  #failReason: string | undefined;
  /** A failure on our side, in feeding the filter or in keeping its output. */
  #error: { cause: unknown } | undefined;

  constructor(
    launcher: Launcher,
    worker: FilterWorker,
    request: AttemptRequest<FeedSource>,
    listener: AttemptListener,
    confinement?: ConfinementHooks,
  ) {
    this.#launcher = launcher;
    this.#worker = worker;
    this.#request = request;
    this.#listener = listener;
    this.#confinement = confinement;
    const { streaming } = worker;
    const { item } = request;
    this.#reports = streaming && new ReportReader();
    const launch: Launch = {
      slot: worker.confined?.slot ?? request.slot,
      spawn: confinement?.spawn,
      inputBytes: request.header.length + lengthOf(request.range),
      variables: {
        GANGSAW_FILE: request.path,
        GANGSAW_START: worker.confined?.start ?? request.position ?? request.range.start,
        GANGSAW_ATTEMPT: worker.confined?.attempt ?? request.attempt,
        GANGSAW_LINE: worker.confined?.line ?? request.line,
        ...(streaming && streamingVariables(streaming, request)),
        ...item,
      },
      onMessages:
        worker.messages === undefined && !worker.shipped ? undefined : (lines) => this.#onDescriptor3(lines),
      onStderr: (lines) => {
        this.#signs.add(lines);
        confinement?.onStderr?.(lines);
        const otherLines = this.#reports?.take(lines) ?? lines;
        if (!worker.confined && !listener.stderr) return otherLines;
        if (!worker.confined && otherLines.length > 0) listener.stderr?.(otherLines);
        return lines.subarray(0, 0);
      },
      onExit: () => {
        this.#stdout?.readNow();
        this.#endIfOver();
      },
    };
    const program = item ? { ...worker, argv: argumentsFor(worker.argv, item) } : worker;
    const isOwnProgram = program.argv[0] !== worker.argv[0];
    launcher.launchSoon(program, launch, (result) =>
      result instanceof Child
        ? this.#begin(result)
        : listener.ended(isOwnProgram ? ofRecord(result) : result),
    );
  }

  #begin(child: Child): void {
    const request = this.#request;
    const feed = new Feed(child, request, request.header, {
      fed: () => child.closeStdin(),
      failed: (error) => this.#failWith(error),
    });
    this.#live = { child, feed };
    const readBytes = (): number => this.#live?.feed.readBytes ?? 0;
    child.script?.watchReaders({ fd: child.stdin!, readBytes });
    this.#stdout = new Drain(child, request.output, {
      printed: () => {
        if (feed.startupMs === undefined && feed.readBytes > 0) feed.sawReading();
      },
      ended: () => this.#endStdout(),
      failed: (error) => {
        this.#failWith(error);
        this.#endStdout();
      },
    });
    if (!this.#worker.confined) this.#launcher.listener.spawned(request.slot, child.pid);
    this.#listener.started(child.pid);
    for (const order of this.#earlyOrders?.splice(0) ?? []) order();
    this.#earlyOrders = undefined;
    feed.pump();
  }

  progress(): Progress {
    const feed = this.#live?.feed;
    const consumed = feed ? Math.max(0, feed.readTo - this.#request.range.start) : 0;
    return {
      consumed,
      produced: this.#request.output.size,
      startupMs: feed?.startupMs,
      waiting: feed?.isStarved === true || this.#live?.child.isHeld,
    };
  }

  trim(keepShare: number): void {
    if (!this.#live) this.#earlyOrders?.push(() => this.trim(keepShare));
    this.#live?.feed.trim(keepShare, (end) => this.#listener.trimmed(end));
  }

  stop(how: 'ask' | 'force'): void {
    if (!this.#live) this.#earlyOrders?.push(() => this.stop(how));
    this.#stopping = true;
    this.#live?.feed.stop();
    this.#live?.child.stop(how);
    this.#endIfOver();
  }

  #endStdout(): void {
    this.#stdout?.close();
    this.#stdout = undefined;
    this.#endIfOver();
  }

  #giveUpOnStdout(): void {
    this.#stdout?.readNow();
    this.#endStdout();
  }

  /** Descriptor 3 carries a flow job's messages, or a shipped filter's reason for failing. */
  #onDescriptor3(lines: Buffer): void {
    if (this.#worker.messages === undefined) {
      this.#failReason = lines.toString().trim();
      return;
    }
    for (const line of lines.toString().split('\n'))
      if (line.trim() !== '') this.#listener.posted(line.trim());
  }

  #failWith(cause: unknown): void {
    this.#error ??= { cause };
    this.stop('force');
  }

  /** An attempt is over once its process has ended and, unless that was killed, its stdout has too. */
  #endIfOver(): void {
    const exit = this.#live?.child.exit;
    if (!this.#live || !exit) return;
    const { child, feed } = this.#live;
    const hasRunToEnd = !this.#stopping && exit.kind === 'exited';
    const succeeded = hasRunToEnd && (exit.code === 0 || this.#worker.okExit.includes(exit.code));
    // Output can follow the exit, from a descendant.
    if (hasRunToEnd && this.#stdout) {
      if (!succeeded) this.#failedOutputTimer ??= setTimeout(() => this.#giveUpOnStdout(), FAILED_OUTPUT_MS);
      return;
    }
    clearTimeout(this.#failedOutputTimer);
    this.#live = undefined;
    this.#stdout?.close();
    feed.stop();
    child.drainLines();
    if (!succeeded && !this.#stopping) {
      // What is left of a pipeline gets to remove its temporary files.
      child.stop('ask');
      if (exit.kind === 'signalled' && !this.#worker.confined)
        this.#launcher.listener.died(this.#request.slot, child.pid, exit, false);
    }
    const outcome = this.#outcome(succeeded, exit, child, feed);
    const disposing = this.#launcher.dispose(child);
    this.#confinement?.onDisposing?.(disposing.then(() => child.leftBehind));
    this.#listener.ended(outcome);
  }

  #outcome(succeeded: boolean, exit: Exit, child: Child, feed: Feed): Outcome {
    if (this.#error) return { kind: 'failed', failure: failureOf(this.#error.cause) };
    const mayHaveFailedToFork = !succeeded || child.script?.mayHaveFailedToFork === true;
    if (this.#signs.saysCouldNotFork && mayHaveFailedToFork)
      return { kind: 'failed', failure: { kind: 'couldNotFork' } };
    const unreadFrom = feed.isAllRead ? undefined : Math.max(0, feed.readTo);
    const failed = (failure: Failure): Outcome =>
      failure.kind === 'exited' && exit.kind === 'exited' && !this.#stopping
        ? { kind: 'failed', failure, hasWholeOutput: true, unreadFrom }
        : { kind: 'failed', failure };
    const sawNoMatch = child.script?.reports.sawNoMatch;
    // A shell that was killed itself has not printed all, whatever had failed before.
    const failedCommand = exit.kind === 'exited' ? child.script?.failedCommand : undefined;
    if (failedCommand) return failed(failedCommand);
    if (this.#failReason !== undefined && !succeeded)
      return { kind: 'failed', failure: { kind: 'saidFail', reason: this.#failReason } };
    const noResult = exit.kind === 'exited' && exit.code !== 0 ? exit.code : undefined;
    // A script's own `exit 1` must not pass for a grep that matched nothing.
    const isOwnFailure =
      noResult !== undefined && this.#worker.checks?.reportsNoMatch === true && !sawNoMatch;
    if (!succeeded || isOwnFailure) return failed(exit);
    const { startupMs } = feed;
    const scratch = this.#worker.hasTap ? this.#launcher.scratchOf(child) : undefined;
    return {
      kind: 'done',
      sawBinary: this.#signs.sawBinary && !this.#request.item,
      noResult,
      hiddenStatus: child.script?.failedReaderStatus,
      unreadFrom,
      startupMs,
      report: this.#reports?.report,
      tapped: scratch === undefined ? undefined : readTap(scratch),
    };
  }
}

/** A program that a record names, and that cannot be run, is that record's failure alone. */
function ofRecord(outcome: Outcome): Outcome {
  if (outcome.kind !== 'failed' || outcome.failure.kind !== 'cannotRun') return outcome;
  const { failure } = outcome;
  const { status } = failure;
  return { kind: 'failed', failure: { kind: 'unusableRecord', reason: describeFailure(failure), status } };
}

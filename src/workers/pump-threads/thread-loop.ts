/**
 * A thread of the manager that moves bytes through busy pipes. It returns a pipe at its end, at any error,
 * and when it slows down. The main thread then meets the same condition, and deals with it.
 */
import { parentPort } from 'node:worker_threads';
import { KiB } from '../../model/limits.js';
import { steadyMs } from '../../model/time.js';
import { BLOCK_BYTES } from '../../posix/files/block-file.js';
import { libc, unlessBlocked } from '../../posix/libc.js';
import { splicePipe } from '../../posix/pipes/pipe.js';
import { INTERVAL_MS, PipePace } from '../../posix/pipes/pipe-pace.js';
import { ROOMS, lanesOf, lifeOf, wakeCounterOf, type Lane } from './lane.js';

/** A pipe that needs over `ms` for `bytes` is returned, so that the main thread sees its progress. */
const STRIDE = { bytes: 64 * KiB, ms: 20 };

interface Use {
  readonly turn: number;
  readonly pace: PipePace;
  /** Where and when the present stride began. */
  stride: { readonly position: number; readonly atMs: number };
}

const uses = new Map<Lane, Use>();

/** Returns the bytes moved: -1 where there is nothing to do just now, and 0 where the lane is over. */
function feed(lane: Lane): number {
  const position = lane.get('position');
  const length = Math.min(lane.get('end') - position, lane.get('pipeBytes'));
  return unlessBlocked('splice', splicePipe(lane.get('pipe'), { fd: lane.get('file'), position }, length));
}

/** As `feed`. */
function collect(lane: Lane): number {
  const start = lane.get('position');
  const end = Math.min(lane.get('end'), start + lane.get('pipeBytes'));
  let position = start;
  while (position < end) {
    const room = lane.rooms[Math.floor(position / BLOCK_BYTES) % ROOMS] ?? 0n;
    const offset = position % BLOCK_BYTES;
    const length = BLOCK_BYTES - offset;
    const count = libc.readToAddress(lane.get('pipe'), room + BigInt(offset), length);
    if (count <= 0 && position === start) return unlessBlocked('read', count);
    position += Math.max(0, count);
    if (count < length) break;
  }
  return position > start ? position - start : -1;
}

function useOf(lane: Lane, nowMs: number): Use {
  const known = uses.get(lane);
  if (known?.turn === lane.get('turn')) return known;
  const stride = { position: lane.get('position'), atMs: nowMs };
  const use = { turn: lane.get('turn'), pace: new PipePace(lane.get('pipeBytes')), stride };
  // The pipe is busy, or it would not be here.
  use.pace.bytesPerMs = lane.get('pipeBytes');
  uses.set(lane, use);
  return use;
}

/** Makes one transfer on a lane that it has taken, and returns how long until the next is due. */
function serve(lane: Lane): number {
  const feeds = lane.get('file') >= 0;
  let count = 0;
  try {
    count = feeds ? feed(lane) : collect(lane);
  } catch {
    lane.set('errors', lane.get('errors') + 1);
  }
  const nowMs = steadyMs();
  const use = useOf(lane, nowMs);
  const position = lane.get('position') + Math.max(0, count);
  lane.set('position', position);
  use.pace.noteTransfer(Math.max(0, count), nowMs);
  if (position - use.stride.position >= STRIDE.bytes) use.stride = { position, atMs: nowMs };
  const isSlow = nowMs - use.stride.atMs > STRIDE.ms;
  const isOver = count === 0 || (feeds && position === lane.get('end')) || isSlow;
  const mustCall = isOver || position >= lane.get('callAt');
  if (mustCall) lane.set('callAt', Infinity);
  lane.putDown(isOver ? 'returned' : 'offered');
  if (mustCall) parentPort?.postMessage(lane.index);
  return isOver ? Infinity : Math.max(INTERVAL_MS.min, use.pace.intervalMs);
}

/** Runs until the main thread stops this one. */
export function serveLanes(memory: SharedArrayBuffer): void {
  const lanes = lanesOf(memory);
  const life = lifeOf(memory);
  const wakeCounter = wakeCounterOf(memory);
  parentPort?.postMessage('ready');
  for (;;) {
    // The counter is read first, so that a stop or an offer which comes after it ends the wait.
    const wakes = Atomics.load(wakeCounter, 0);
    if (life.isStopping) return;
    let waitMs = Infinity;
    for (const lane of lanes) if (lane.take()) waitMs = Math.min(waitMs, serve(lane));
    Atomics.wait(wakeCounter, 0, wakes, waitMs);
  }
}

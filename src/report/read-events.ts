import { closeSync, openSync } from 'node:fs';
import { GangsawError, STATUS, explain } from '../model/errors.js';
import { EVENTS_VERSION, type GangsawEvent } from '../model/events.js';
import { KiB, MiB } from '../model/limits.js';
import { inputName, isStdin } from '../model/stdin.js';
import { excerpt } from '../model/text.js';
import { formatCount } from '../model/units.js';
import { Reader } from '../posix/reader.js';

type Fields = Record<string, unknown>;

const CHUNK_BYTES = 64 * KiB;
const LINE_LENGTH_MAX = 4 * MiB;
const OPENING = `{"v":${EVENTS_VERSION},"event":"`;

/** Gives each event of a log to `accept`, and says whether the log stops in the middle of a line. `-` is stdin. */
export async function readEvents(path: string, accept: (event: GangsawEvent) => void): Promise<boolean> {
  const name = inputName(path);
  let number = 0;
  let sawEvent = false;
  const refusal = (line: string): GangsawError =>
    new GangsawError(
      `${name} ${sawEvent ? 'is damaged' : 'is not an event log (--events writes one)'}: line ${formatCount(number)} is ${excerpt(line.trim(), 40)}`,
      STATUS.usage,
    );
  const take = (line: string): void => {
    number++;
    if (line.trim() === '') return;
    const fields = parse(line);
    if (typeof fields?.event !== 'string' || typeof fields.v !== 'number') throw refusal(line);
    if (fields.v !== EVENTS_VERSION) {
      throw new GangsawError(
        `${name} line ${formatCount(number)} has event version ${fields.v}, and this gangsaw reads only version ${EVENTS_VERSION}`,
        STATUS.usage,
      );
    }
    if (!isComplete(fields)) throw refusal(line);
    sawEvent = true;
    accept(fields as GangsawEvent);
  };
  let rest = '';
  for await (const text of textOf(path, name)) {
    const lines = (rest + text).split('\n');
    rest = lines.pop()!;
    for (const line of lines) take(line);
    if (rest.length > LINE_LENGTH_MAX) take(`${rest.slice(0, KiB)}...`);
  }
  const isCut =
    rest.trim() !== '' && !parse(rest) && (sawEvent || OPENING.startsWith(rest.slice(0, OPENING.length)));
  if (!isCut) take(rest);
  return isCut;
}

async function* textOf(path: string, name: string): AsyncGenerator<string> {
  let fd: number | undefined;
  let reader: Reader | undefined;
  try {
    fd = isStdin(path) ? 0 : openSync(path, 'r');
    reader = new Reader(fd);
    // It drops a BOM, and holds back a character that is split between chunks.
    const decoder = new TextDecoder();
    for await (const chunk of reader.chunks(CHUNK_BYTES)) yield decoder.decode(chunk, { stream: true });
  } catch (error) {
    throw explain(`cannot read ${name}`, error);
  } finally {
    reader?.close();
    if (fd) closeSync(fd);
  }
}

function parse(line: string): Fields | undefined {
  try {
    return (JSON.parse(line) as Fields | null) ?? undefined;
  } catch {
    return undefined;
  }
}

/** Checks only what a report computes with. A kind of event that it does not know is no error. */
function isComplete({ event, time, path, status, start, end, slot, agent, cause, workers }: Fields): boolean {
  if (typeof time !== 'number' || !(Math.abs(time) <= Number.MAX_SAFE_INTEGER)) return false;
  if (event === 'work-started' || event === 'work-done' || event === 'work-failed') {
    return (
      isCount(start) &&
      (end === null || isCount(end)) &&
      isCount(slot) &&
      (agent === undefined || typeof agent === 'string') &&
      (event !== 'work-failed' || typeof cause === 'string')
    );
  }
  if (event === 'job-started') return typeof path === 'string';
  if (event === 'job-ended') return status === 'done' || status === 'failed' || status === 'cancelled';
  if (event === 'worker-died') return isCount(slot);
  return event !== 'resized' || isCount(workers);
}

function isCount(value: unknown): boolean {
  return Number.isSafeInteger(value) && (value as number) >= 0;
}

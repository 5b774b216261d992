import { closeSync, openSync } from 'node:fs';
import { explain, usageError, type GangsawError } from '../model/errors.js';
import { EVENTS_VERSION, type GangsawEvent } from '../model/events.js';
import { KiB, MiB } from '../model/limits.js';
import { inputName, isStdin } from '../model/stdin.js';
import { excerpt } from '../model/text.js';
import { formatCount } from '../model/units.js';
import { Reader } from '../posix/pipes/reader.js';
import { upgradeEvent } from '../upgrade/events.js';

type Fields = Record<string, unknown>;

const CHUNK_BYTES = 64 * KiB;
const LINE_LENGTH_MAX = 4 * MiB;
const EVENT_START = `{"v":${EVENTS_VERSION},"event":"`;

/** Gives each event of a log to `accept`. `-` is stdin. */
export async function readEvents(
  path: string,
  accept: (event: GangsawEvent) => void,
): Promise<{ endsMidLine: boolean }> {
  const name = inputName(path);
  let lineNumber = 0;
  let sawEvent = false;
  const badLineError = (line: string): GangsawError => {
    const verdict = sawEvent ? 'is damaged' : 'is not an event log (--events writes one)';
    return usageError(`${name} ${verdict}: line ${formatCount(lineNumber)} is ${excerpt(line.trim(), 40)}`);
  };
  const takeLine = (line: string): void => {
    lineNumber++;
    if (line.trim() === '') return;
    const fields = parse(line);
    if (typeof fields?.event !== 'string' || typeof fields.v !== 'number') throw badLineError(line);
    if (fields.v !== EVENTS_VERSION) {
      throw usageError(
        `${name} line ${formatCount(lineNumber)} has event version ${fields.v}, ` +
          `and this gangsaw reads only version ${EVENTS_VERSION}`,
      );
    }
    if (!hasNeededFields(fields)) throw badLineError(line);
    sawEvent = true;
    accept(upgradeEvent(fields as GangsawEvent));
  };
  let partial = '';
  for await (const text of textOf(path, name)) {
    const lines = (partial + text).split('\n');
    partial = lines.pop() ?? '';
    for (const line of lines) takeLine(line);
    if (partial.length > LINE_LENGTH_MAX) {
      lineNumber++;
      throw badLineError(partial);
    }
  }
  const couldBeEvent = sawEvent || EVENT_START.startsWith(partial.slice(0, EVENT_START.length));
  const endsMidLine = couldBeEvent && partial.trim() !== '' && !parse(partial);
  if (!endsMidLine) takeLine(partial);
  return { endsMidLine };
}

async function* textOf(path: string, name: string): AsyncGenerator<string> {
  let fd: number | undefined;
  let reader: Reader | undefined;
  try {
    fd = isStdin(path) ? 0 : openSync(path, 'r');
    reader = new Reader(fd);
    // The decoder drops a BOM, and holds back a character that is split between chunks.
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
function hasNeededFields(fields: Fields): boolean {
  const { event, time, status } = fields;
  if (typeof time !== 'number' || !(Math.abs(time) <= Number.MAX_SAFE_INTEGER)) return false;
  if (event === 'work-started' || event === 'work-done') return hasWorkFields(fields);
  if (event === 'work-failed') return hasWorkFields(fields) && typeof fields.cause === 'string';
  if (event === 'job-started') return typeof fields.path === 'string';
  if (event === 'job-ended') return status === 'done' || status === 'failed' || status === 'cancelled';
  if (event === 'worker-died') return isCount(fields.slot);
  if (event === 'resized') return isCount(fields.workers);
  return true;
}

function hasWorkFields({ start, end, slot, line, agent }: Fields): boolean {
  return (
    isCount(start) &&
    (end === null || isCount(end)) &&
    isCount(slot) &&
    (line === undefined || isCount(line)) &&
    (agent === undefined || typeof agent === 'string')
  );
}

function isCount(value: unknown): boolean {
  return Number.isSafeInteger(value) && (value as number) >= 0;
}

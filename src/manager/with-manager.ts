import type { GangsawEvent, Notice } from '../model/events.js';
import { Manager } from './manager.js';
import type { ManagerOptions } from './options.js';

/** For a function that makes its own manager: that manager's events. */
export interface Listeners {
  onEvent?: (event: GangsawEvent) => void;
  onNotice?: (notice: Notice) => void;
  onStderr?: (lines: Buffer) => void;
}

/**
 * Runs `body` with a new manager, which is closed however `body` ends.
 * If `body` throws, no output file is completed.
 */
export async function withManager<Result>(
  options: ManagerOptions & Listeners,
  body: (manager: Manager) => Promise<Result>,
): Promise<Result> {
  const { onEvent, onNotice, onStderr } = options;
  const manager = new Manager(options);
  if (onEvent) manager.on('event', onEvent);
  if (onNotice) manager.on('notice', onNotice);
  if (onStderr) manager.on('stderr', onStderr);
  try {
    return await body(manager);
  } catch (error) {
    manager.host.stop(error);
    throw error;
  } finally {
    await manager.close();
  }
}

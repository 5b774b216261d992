export { Manager, type ManagerEvents } from './manager/manager.js';
export type { Job } from './manager/job.js';
export type { Duration, JobOptions, ManagerOptions, Size, SubmitOptions } from './manager/options.js';
export type { RunProgress } from './manager/progress.js';
export { GangsawError } from './model/errors.js';
export type { GangsawEvent, JobId, JobStatus, Notice, Summary } from './model/events.js';
export type { FormatName } from './model/format.js';

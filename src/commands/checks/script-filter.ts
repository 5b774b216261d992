import type { FilterWorker } from '../../model/worker.js';

/** The worker for a `-c` script. Where the user gives `okExit`, it judges the script's last command. */
export async function scriptFilterOf(script: string, okExit?: readonly number[]): Promise<FilterWorker> {
  const argv = ['bash', '-c', script];
  const topLevel = { keepsLastStatus: okExit !== undefined };
  if (okExit) return { kind: 'filter', argv, topLevel, okExit };
  const { endsInGrep } = await import('./top-level-rules.js');
  return { kind: 'filter', argv, topLevel, okExit: endsInGrep(script) ? [1] : [] };
}

/**
 * Node answers SIGUSR1 by opening its debugger on a TCP port, through which any local user can run code in
 * this process. After this call the signal does nothing. `node --inspect` still works.
 */
export function disableInspectorSignal(): void {
  process.on('SIGUSR1', () => {});
  const nodeOptions = [...process.execArgv, process.env.NODE_OPTIONS ?? ''];
  if (nodeOptions.some((option) => option.includes('--inspect'))) return;
  // A signal during Node's own start-up has opened the debugger already. This is the call behind
  // `inspector.close()`, whose module takes milliseconds to load.
  (process as { _debugEnd?: () => void })._debugEnd?.();
}

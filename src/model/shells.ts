const SIGNAL_MAX = 64;

/** Whether a program's base name is that of a shell, such as `sh`, `zsh` or `bash-5.2`. */
export function isShellName(name: string): boolean {
  return /^(ba|da|a|k|mk|z)?sh[\d.-]*$/.test(name);
}

/** Whether a program runs the command among its arguments as a child, and not in its own place. */
export function isLauncherName(name: string): boolean {
  return /^(find|flock|setsid|time|timeout|xargs)$/.test(name);
}

/** A shell gives 128 plus the signal's number as the status of a command that was killed. */
export function signalInStatus(status: number): number | undefined {
  return status > 128 && status <= 128 + SIGNAL_MAX ? status - 128 : undefined;
}

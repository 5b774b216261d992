/** What posix_spawn cannot do before a program starts, a shell in front of it does. */

import { isInheritedForReading } from '../inherited.js';

/** dash can name no descriptor above 9. */
const GATE_FDS = [9, 8, 7, 6, 5, 4];
/** dash drops a variable that has any other name, such as a function that bash has exported. */
const SHELL_VARIABLE = /^[A-Za-z_]\w*=/;

export interface Invocation {
  readonly argv: readonly string[];
  /** `NAME=value` */
  readonly env: readonly string[];
}

export interface StarterSteps {
  /** Wait for a line on this descriptor, and never start the program if none comes. */
  readonly gateFd: number | undefined;
  /** glibc has a spawn action for this only since 2.29. */
  readonly directory: string | undefined;
}

let freeFd: number | undefined;

/** A descriptor for a gate, which hides none that the user has passed on. */
export function gateDescriptor(): number {
  freeFd ??= GATE_FDS.find((fd) => !isInheritedForReading(fd)) ?? GATE_FDS[0]!;
  return freeFd;
}

/** The program keeps the shell's process id. One that cannot be run gives the status 126 or 127. */
export function behindStarterShell(given: Invocation, { gateFd, directory }: StarterSteps): Invocation {
  if (gateFd === undefined && directory === undefined) return given;
  const env = given.env.filter((entry) => SHELL_VARIABLE.test(entry));
  const steps: string[] = [];
  /** Gives the shell's word for a text that travels in the environment, where `ps` does not show it. */
  const carry = (text: string): string => {
    const name = `GANGSAW_CARRIED_${env.length}`;
    env.push(`${name}=${text}`);
    return name;
  };
  const oddNames = given.env.filter((entry) => !SHELL_VARIABLE.test(entry)).map(carry);
  if (gateFd !== undefined) steps.push(`read -r GANGSAW_GATE <&${gateFd}`, `exec ${gateFd}<&-`);
  if (directory !== undefined) steps.push('cd -- "$1"', 'shift');
  if (oddNames.length > 0) {
    const entries = oddNames.map((name) => `"$${name}"`).join(' ');
    // env would take a program such as `day=1/job.sh` for one more variable.
    const relay = given.argv[0]?.includes('=') ? ' nice -n 0' : '';
    steps.push(`set -- /usr/bin/env -- ${entries}${relay} "$@"`, `unset ${oddNames.join(' ')}`);
  }
  const script = [...steps, 'exec "$@"'].join(' && ');
  const parameters = directory === undefined ? given.argv : [directory, ...given.argv];
  return { argv: ['/bin/sh', '-c', script, 'sh', ...parameters], env };
}

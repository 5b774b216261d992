import type { Program } from '../model/worker.js';
import { mayRunShellScript } from './shell-scripts.js';

/** The jobs of one command share its program, whose script is then found and parsed only once. */
const checkedPrograms = new WeakMap<Program, Program>();

/** The program with its `checks` settled, if it runs a shell script on this host. */
export async function withChecks<Given extends Program>(program: Given): Promise<Given> {
  const checked = checkedPrograms.get(program) ?? (await settleChecks(program));
  checkedPrograms.set(program, checked);
  return checked as Given;
}

async function settleChecks(program: Program): Promise<Program> {
  const { argv, shipped, topLevel, directory } = program;
  if (shipped || program.checks || !mayRunShellScript(argv, directory)) return program;
  const watchedOnly = { ...program, checks: { hasReports: false, reportsNoMatch: false } };
  if (!topLevel) return watchedOnly;
  const { withTopLevelChecks } = await import('../commands/checks/top-level-checks.js');
  const scriptIndex = argv.indexOf('-c') + 1;
  const script = withTopLevelChecks(argv[scriptIndex] ?? '', topLevel.keepsLastStatus);
  if (script === undefined) return watchedOnly;
  const checks = { hasReports: true, reportsNoMatch: !topLevel.keepsLastStatus };
  return { ...program, argv: argv.with(scriptIndex, script), checks };
}

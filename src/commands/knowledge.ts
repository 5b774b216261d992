import { shellScriptOf } from './shell-call.js';
import { stageOf, stdinArgumentsOf, type Stage } from './stage.js';
import type { Form } from './table.js';

/**
 * Where a grep stands that stops printing at a NUL byte. `printsLines`: alone, printing whole lines of the input.
 * `readsInput`: it gets the input's bytes as they are. `laterStage`: it gets another command's output.
 */
export type NulHandling = 'printsLines' | 'readsInput' | 'laterStage';

/** What the table of known commands says of a whole command line or script. */
export interface Knowledge {
  /** The use that needs the whole input. */
  readonly whole?: string;
  /** For `sorted`, the command that merges sorted files when `-m` and their names are added. */
  readonly merge?: { kind: 'sum' } | { kind: 'sorted'; argv: readonly string[] };
  readonly needs: readonly NonNullable<Form['needs']>[];
  readonly outputHeader?: number;
  /** Why a header in every work would give a wrong answer, if it would. */
  readonly losesHeader?: string;
  /** Every stage takes a header as one more line, so only the first work gets it. */
  readonly linewise: boolean;
  readonly okExit: readonly number[];
  readonly nulHandling?: NulHandling;
}

export async function knowCommand(argv: readonly string[]): Promise<Knowledge> {
  const script = shellScriptOf(argv);
  if (script === undefined) {
    const stdinArguments = stdinArgumentsOf(argv);
    const withoutStdin = argv.filter((_, index) => !stdinArguments.includes(index));
    const stage = stageOf(argv);
    const knowledge = knowPipeline([stage], withoutStdin);
    return stage.form?.stopsAtNul === 'printingLines'
      ? { ...knowledge, nulHandling: 'printsLines' }
      : knowledge;
  }
  const { knowScript } = await import('./script.js');
  return knowScript(script, argv.slice(0, argv.indexOf(script)));
}

/** `lastArgv` runs the last stage by itself. Without it, that stage cannot be merged. */
export function knowPipeline(stages: readonly Stage[], lastArgv: readonly string[] | undefined): Knowledge {
  const last = stages.at(-1)!;
  const whole = stages
    .map((stage, index) => wholeReason(stage, stages[index + 1], lastArgv !== undefined))
    .find((reason) => reason !== undefined);
  const tables = stages.filter((stage) => stage.form?.needs === 'table');
  const merges = {
    each: undefined,
    sum: { kind: 'sum' },
    sorted: { kind: 'sorted', argv: lastArgv ?? [] },
  } as const;
  // Past a table's first reader, only more of the same keep count of its header.
  const losesTable =
    tables.length > 0 &&
    (tables.length < stages.length || tables.slice(0, -1).some(({ form }) => form?.outputHeader === 0));
  const dropper = stages.find(
    (stage, index) => stage.isGrep && stages.slice(index).some(({ linewise }) => !linewise),
  );
  return {
    whole: whole ?? (losesTable ? `${tables[0]!.name} in a pipeline` : undefined),
    merge: merges[last.form?.splits ?? 'each'],
    // What a later stage needs is met by the stage before it, unless that one passes any bytes through.
    needs: stages
      .slice(0, stages.findIndex(({ form }) => !form || form.needs) + 1 || undefined)
      .flatMap(({ form }) => form?.needs ?? []),
    losesHeader:
      last.form?.splits === 'sorted'
        ? 'a header in every work would be sorted in among the records'
        : dropper && `${dropper.name} could drop the header that a later command needs`,
    outputHeader: last.form?.outputHeader,
    linewise: stages.every((stage) => stage.linewise),
    okExit: last.isGrep ? [1] : [],
    nulHandling: nulHandlingOf(stages),
  };
}

function nulHandlingOf(stages: readonly Stage[]): NulHandling | undefined {
  const index = stages.findIndex(({ form }) => form?.stopsAtNul);
  if (index < 0) return undefined;
  const copiesBytes = ({ name, form }: Stage): boolean => name === 'cat' && form?.needs === undefined;
  return stages.slice(0, index).every(copiesBytes) ? 'readsInput' : 'laterStage';
}

function wholeReason(
  { name, form, whole }: Stage,
  next: Stage | undefined,
  mergeable: boolean,
): string | undefined {
  if (!form) return whole;
  if (form.splits !== 'each' && (next || !mergeable))
    return `${name}${form.splits === 'sum' && name !== 'wc' ? ' -c' : ''} inside a script`;
  const nextTakesBytes = next?.form !== undefined && next.form.needs === undefined;
  if (next && !nextTakesBytes && form.joinsLines) return `${name} joining lines for ${next.name}`;
  if (next?.form?.needs && form.needs && (next.form.needs === 'nuls') !== (form.needs === 'nuls'))
    return `${name} piped to ${next.name}`;
  return undefined;
}

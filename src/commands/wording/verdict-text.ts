import { differingExcerpts, excerpt, textOfBytes } from '../../model/text.js';
import { formatCount, plural } from '../../model/units.js';
import type {
  Difference,
  LastingEffect,
  NoVerdict,
  Objection,
  Splits,
  TrialLimit,
  UnmergedTotal,
  Verdict,
} from '../../model/verdict.js';

const OVER_LIMIT: Record<TrialLimit, string> = {
  time: 'takes too long over a sample',
  output: 'prints too much for a sample',
  processes: 'starts too many processes on a sample',
  files: 'makes too many files for a sample',
  bytes: 'writes too much for a sample',
};

const UNMERGED_TOTALS: Record<UnmergedTotal['why'], (name: string) => string> = {
  fraction: (name) => `awk adds a fraction to ${name}, and such a sum depends on its order`,
  size: (name) => `awk's sums in ${name} may pass 2^53, where they depend on their order`,
  text: (name) => `awk compares ${name} with what is no number, and the result depends on the order`,
  key: (name) => `awk's array ${name} has a key that cannot be handed on, such as a fraction or two lines`,
  keys: (name) => `awk's array ${name} gets a new key on so many lines that a split would gain nothing`,
  lineNumber: (name) => `awk goes by ${name}, which a work would count otherwise than the serial run`,
};

/** What a trial has found, as a clause. */
export function describeVerdict(verdict: Verdict): string {
  if (verdict.kind === 'splits') return describeSplits(verdict);
  return verdict.kind === 'none' ? describeNoVerdict(verdict) : describeObjection(verdict);
}

/** Why a work is not harmless to repeat, as a clause. */
export function describeLastingEffect(effect: LastingEffect): string {
  switch (effect.kind) {
    case 'appends':
      return `it appends to ${shownPath(effect.path)}`;
    case 'changesInPlace':
      return `it changes ${shownPath(effect.path)} in place`;
    case 'readsOnce':
      return `it uses up ${shownPath(effect.path)}`;
    case 'usesNetwork':
      return 'it uses the network';
  }
}

/** A file under the working directory is named as its user would name it. */
function shownPath(path: string): string {
  const directory = `${process.cwd()}/`;
  return path.startsWith(directory) ? path.slice(directory.length) : path;
}

function describeSplits({ extraHeaderRecords, outputHeaderLines, trailer, judgedBy }: Splits): string {
  const conditions = [
    ...(extraHeaderRecords > 0 ? [`every work gets the first ${plural(extraHeaderRecords, 'record')}`] : []),
    ...(outputHeaderLines ? [`every output but the first loses ${plural(outputHeaderLines, 'line')}`] : []),
    ...(trailer
      ? [`only the last output ends in ${excerpt(textOfBytes(Buffer.from(trailer, 'latin1')).trim())}`]
      : []),
  ];
  const agreement =
    judgedBy === 'bytes' ? 'the outputs agree' : 'the outputs agree in their numbers of lines';
  return conditions.length === 0 ? agreement : `${agreement} once ${conditions.join(' and ')}`;
}

function describeObjection(objection: Objection): string {
  switch (objection.kind) {
    case 'differs':
      return `the output differs when a sample is cut (${describeDifference(objection.difference)})`;
    case 'differsAtCut': {
      const { whole = 'nothing', parts = 'nothing' } = excerptsOf(objection.difference);
      return `the output depends on where the input is cut (${whole} in one run, and ${parts} in another)`;
    }
    case 'failsAtCut':
      return `whether the command fails depends on where the input is cut (${objection.cause})`;
    case 'diesAtCut':
      return `the command did not get through the check of a cut (${objection.cause})`;
    case 'printsOneAnswer':
      return `the command prints ${excerpt(objection.answer)} for a sample and for each of its parts`;
    case 'failsWhenJoined':
      return `the command fails on a whole sample (${objection.cause}), but not on its parts`;
    case 'failsOnLaterPart':
      return `the command fails on the second part of a sample (${objection.cause}), but not on all of it`;
    case 'failsAtEnd':
      return `the command demands an order, and fails on the input's last record (${objection.cause})`;
    case 'mergeDiffers':
      return `--merge changes the answer when a sample is cut (${describeDifference(objection.difference)})`;
    case 'mergeFails':
      return `--merge gives no answer when a sample is cut (${objection.cause})`;
    case 'shuffles':
      return 'the command prints its lines in another order each time';
    case 'printsRunId':
      return 'the command prints one random id in all its lines, and each work would make its own';
    case 'cannotJoin':
      return describeMisfit(objection.file, objection.why);
    case 'changesInPlace':
      return `the command changes ${shownPath(objection.path)} in place`;
    case 'cannotHold':
      return `what the command does to ${shownPath(objection.path)} cannot be done on a copy for each work`;
    case 'changesInput':
      return `the command changes its input, by way of ${shownPath(objection.path)}`;
    case 'usesIndex':
      return `the command uses ${shownPath(objection.path)}, which is an index of the whole input`;
    case 'untriedFile':
      return `the command writes ${shownPath(objection.path)}, which no sample made it write`;
    case 'failsMidway':
      return `it is unknown what the serial run, failing here, would leave in ${shownPath(objection.path)}`;
    case 'skipsFile':
      return `what the command does to ${shownPath(objection.path)} depends on all of its records`;
    case 'readsInputTwice':
      return 'the command reads both its stdin and the input by its path';
    case 'notHeld':
      return `the command's files cannot be held, since ${objection.cause}`;
    case 'unmergedTotal':
      return UNMERGED_TOTALS[objection.why](objection.name);
    case 'grepStops':
      return 'the input holds a NUL byte, at which grep may stop printing';
    case 'fileDiffers': {
      const detail = objection.difference ? ` (${describeDifference(objection.difference)})` : '';
      return `what the command writes to ${shownPath(objection.file)} differs when a sample is cut${detail}`;
    }
    case 'overwrites':
      return `every work would write to ${shownPath(objection.path)}`;
    case 'ignoresInput':
      return 'the command does not read all of its stdin';
    case 'readsOnce':
      return `the command reads ${shownPath(objection.path)}, which can be read only once`;
  }
}

function describeNoVerdict({ why }: NoVerdict): string {
  switch (why.kind) {
    case 'needsNetwork':
      return 'the command cannot be tried on a sample, since it uses the network';
    case 'failsAlways':
      return `the command fails on every sample (${why.cause})`;
    case 'killed':
      return `the command did not get to the end of a sample (${why.cause})`;
    case 'cannotRun':
      return 'the command cannot be run';
    case 'cannotConfine':
      return `the command cannot be tried safely on this system: ${why.reason}`;
    case 'overBudget':
      return `the command ${OVER_LIMIT[why.limit]}`;
    case 'printsNothing':
      return 'the command prints nothing for any sample';
    case 'mergePrintsNothing':
      return 'the merge command prints nothing for a sample';
    case 'countsNothing':
      return 'the command counts nothing in any sample';
    case 'erratic':
      return 'the command prints another number of lines each time';
    case 'recordsTooLarge':
      return 'the records are too large to try the command on';
  }
}

function describeDifference(difference: Difference): string {
  const { whole = 'missing', parts = 'missing' } = excerptsOf(difference);
  return `line ${formatCount(difference.line)} is ${whole} for the whole sample, and ${parts} for its parts`;
}

/** Each is unset where its output has ended. */
export function excerptsOf({ whole, parts }: Difference): { whole?: string; parts?: string } {
  const [ofWhole, ofParts] = differingExcerpts(whole ?? '', parts ?? '');
  return {
    whole: whole === undefined ? undefined : ofWhole,
    parts: parts === undefined ? undefined : ofParts,
  };
}

function describeMisfit(file: string | undefined, why: string | undefined): string {
  if (file === undefined)
    return `the works' outputs cannot be joined, since ${why ?? 'they start or end in different ways'}`;
  const cause = why === undefined ? " as the trial's could" : `, since ${why}`;
  return `the works' copies of ${shownPath(file)} cannot be joined${cause}`;
}

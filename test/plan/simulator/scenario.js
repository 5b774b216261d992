/** The jobs, options and faults of one simulated run, all drawn from its seed. */
export function scenarioOf(random) {
  const rules = {
    outputKey: 'out',
    unordered: random.chance(0.15),
    summarised: random.chance(0.2),
    retries: random.pick([0, 2, 2, 5, 30]),
    asksForRetries: random.chance(0.5),
    timeoutMs: random.pick([undefined, undefined, 2000]),
    rangeBytes: random.pick([undefined, undefined, 1, 40, 5000]),
    allowsRejects: random.chance(0.25),
    retryDelayMs: random.pick([0, 100]),
  };
  const journalled = random.chance(0.5);
  const jobs = Array.from({ length: random.int(1, 3) }, () => jobOf(random, rules, journalled));
  // Serial stages that wait out hours of delays would take too many ticks.
  if (rules.retries > 5 && jobs.some(({ pipeline }) => pipeline?.hasSerialStage)) rules.retryDelayMs = 0;
  // So would a module's suspects.
  if (rules.retries > 5 && rules.allowsRejects && jobs.some(({ isModule }) => isModule)) rules.retries = 8;
  // The manager gives the plan no long job under a rate unless it can be cut from the start.
  if (
    jobs.every(({ divisible, trial }) => divisible && ['never', 'whileOpening'].includes(trial)) &&
    random.chance(0.4)
  )
    rules.rate = { records: random.pick([1, 3, 12]), perMs: random.pick([50, 400]) };
  const rate = (high) => (random.chance(0.5) ? 0 : random.next() * high);
  return {
    rules,
    workers: random.int(1, 6),
    bufferBytes: random.pick([1, 200, Infinity]),
    journalled,
    jobs,
    /** Faults stop then, and the run must end. */
    calmAtMs: random.int(0, 6000),
    faults: {
      crash: rate(0.3),
      /** The share of crashes that are by SIGKILL. */
      kill: rate(1),
      hang: rate(0.1),
      diedOnStart: rate(0.2),
      deferred: rate(0.2),
      lateReply: rate(0.5),
      resize: rate(0.05),
      cancel: rate(0.003),
      idleDeath: rate(0.02),
      lastWrite: rate(0.1),
      checkDies: rate(0.1),
      /** Of a cancel, and of a restart, while a job falls back. */
      inFallBack: rate(0.3),
      restart: rate(0.02),
    },
  };
}

/** How the job's command fails, and what else it does. */
function commandOf(random, rules) {
  const style = random.pick(['filter', 'filter', 'filter', 'persistent', 'module']);
  if (style === 'module')
    return { style: 'persistent', isModule: true, onBadRecord: random.pick(['stops', 'readsOn']) };
  if (style === 'persistent') return { style, onBadRecord: 'stops' };
  const isVouchedFor = random.chance(0.25);
  const lastingEffects = isVouchedFor ? [] : ['seenByTrial', 'seenByRehearsal'];
  return {
    style,
    isVouchedFor,
    onBadRecord: rules.allowsRejects ? 'stops' : random.pick(['stops', 'readsOn', 'failsIfLast']),
    lastingEffect: random.pick([undefined, undefined, undefined, undefined, ...lastingEffects]),
    lastWord: random.pick(['ofInput', 'ofInput', 'ofInput', 'ofInput', 'ofRange', undefined]),
  };
}

/** What follows the works. The world's journal cannot hold a merge. */
function pipelineOf(random, rules, journalled) {
  if (journalled || rules.allowsRejects || random.chance(0.6)) return undefined;
  return { recordsWanted: random.pick([1, 5, Infinity]), hasSerialStage: random.chance(0.6) };
}

function jobOf(random, rules, journalled) {
  const scale = random.pick([1, 1, 300, 100_000]);
  const ends = [];
  for (let count = random.pick([0, 1, 2, 9, 40]), end = 0; count > 0; count--)
    ends.push((end += random.int(1, 20) * scale));
  const headerRecords = ends.length > 0 && random.chance(0.3) ? 1 : 0;
  const slowShare = random.pick([0, 0.1]);
  const command = commandOf(random, rules);
  const badShare = random.pick(command.isModule ? [0, 0.1, 0.5] : [0, 0, 0, 0.1]);
  const mayPutOffTrial =
    !rules.allowsRejects && rules.rangeBytes === undefined && ends.length > headerRecords + 1;
  const lateTrials = mayPutOffTrial ? ['whenSlotsAreIdle', 'whenSlotsAreIdle', 'whenResized'] : [];
  const job = {
    size: ends.at(-1) ?? 0,
    records: ends.map((end, index) => ({
      index,
      start: ends[index - 1] ?? 0,
      end,
      costMs: random.chance(slowShare) ? random.int(50, 400) : random.int(0, 3),
      bad: index >= headerRecords && random.chance(badShare),
    })),
    headerEnd: ends[headerRecords - 1] ?? 0,
    stream: random.chance(0.25),
    divisible: random.chance(0.9),
    /** When the job's trial runs. Until then, the plan does not know whether the job is divisible. */
    trial: random.pick(['never', 'never', 'whileOpening', ...lateTrials]),
    ...command,
    pipeline: pipelineOf(random, rules, journalled),
    isRemote: random.chance(0.25),
    startupMs: random.pick([0, 2, 100]),
  };
  if (job.isModule) {
    const outage = { fromMs: random.pick([0, 30, 300]), ms: random.pick([50, 1000, 20_000]) };
    Object.assign(job, { divisible: true, trial: 'never', outage: random.pick([undefined, outage]) });
  }
  const allowsLead = mayPutOffTrial && rules.retries > 0 && rules.timeoutMs === undefined;
  if (allowsLead && job.style === 'filter' && !job.isVouchedFor && random.chance(0.9)) {
    const leadMeets = random.pick([undefined, 'obstacle', 'files', 'files']);
    Object.assign(job, { trial: 'besideLead', leadMeets, isRemote: false });
    const costMsMax = random.pick([0, 150, 150]);
    for (const record of job.records) record.costMs += random.int(0, costMsMax);
  }
  return { ...job, ...stateOf(random, job) };
}

/**
 * Only a split that rests on a trial has its cuts checked, and its works held. `latch` is a record whose effect
 * the trial has missed, and `obstacle` one for which the command writes a file that cannot be joined.
 */
function stateOf(random, { divisible, trial, isVouchedFor, records }) {
  if (!divisible || trial === 'never' || isVouchedFor) return {};
  const latch = random.chance(0.4) ? random.pick(records) : undefined;
  const obstacle = random.chance(0.3) ? random.pick(records) : undefined;
  return { hasCutChecks: true, latch, obstacle, obstacleShowsAt: random.pick(['end', 'release']) };
}

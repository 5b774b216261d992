const SAID_FAIL = { kind: 'saidFail', reason: 'an error' };

/**
 * What a module does with these records: those that it is called on, and where some fail, the parts that its
 * host reports. One that `readsOn` is a batch function, which tells of each record's failure. During an outage,
 * every call fails.
 */
export function runModule({ onBadRecord, headerEnd, outage }, records, atMs) {
  const isDown = outage !== undefined && atMs >= outage.fromMs && atMs < outage.fromMs + outage.ms;
  const fails = (record) => record.bad || isDown;
  const firstFailed = records.findIndex(fails);
  if (firstFailed < 0) return { answered: records, fails: false };
  const answered = onBadRecord === 'readsOn' ? records : records.slice(0, firstFailed + 1);
  const parts = [];
  for (const record of answered) {
    const { start, end } = record;
    const last = parts.at(-1);
    if (fails(record)) parts.push({ start, end, firstRecordEnd: end, outputBytes: 0, failure: SAID_FAIL });
    else if (!last || last.failure) parts.push({ start, end, firstRecordEnd: end, outputBytes: end - start });
    else {
      const firstRecordEnd = last.end <= headerEnd ? end : last.firstRecordEnd;
      Object.assign(last, { end, firstRecordEnd, outputBytes: end - last.start });
    }
  }
  return { answered, fails: true, outcome: { kind: 'failed', failure: SAID_FAIL, parts } };
}

/** Those of the records that lie in a part which has failed, or else in one which has not. */
export function recordsOfParts(parts, records, haveFailed) {
  const chosen = parts.filter(({ failure }) => (failure !== undefined) === haveFailed);
  return records.filter((record) =>
    chosen.some(({ start, end }) => record.start >= start && record.end <= end),
  );
}

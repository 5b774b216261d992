import t from 'tap';
import { Driver } from './driver.js';

const SIZE = 100_000_000;
const LEAD = { size: SIZE, divisible: false, mayBeCutLater: 'whenSlotsAreIdle', hasLead: true };
const KILLED = { kind: 'signalled', signal: 9 };
const having = (share, more) => ({ consumed: share * SIZE, produced: 0, startupMs: 10, ...more });
const taking = (wholeMs) => ({ startMs: 10, msPerByte: wholeMs / SIZE });

/** A lead of which a trial has been asked for after 200 ms. */
function beingTried(progress, workers = 2) {
  const driver = new Driver({ workers }).submit(LEAD);
  driver.tick(200, { ...progress, consumed: Math.min(progress.consumed, 0.1 * SIZE) });
  return driver;
}

t.test('only a job that is alone, and has a slot to spare, may have a lead', async (t) => {
  const mayLead = (driver) => driver.all('open').map((open) => open.mayLead);
  t.same(mayLead(new Driver({ workers: 2 }).submit(LEAD).submit({ size: 10 })), [true, false], 'of two jobs');
  t.same(mayLead(new Driver({ workers: 1 }).submit({ size: 10 })), [false], 'with one worker');
});

t.test('a trial begins only for a lead that has long enough to go', async (t) => {
  const trials = (atMs, progress) => {
    const driver = new Driver({ workers: 2 }).submit(LEAD);
    driver.tick(atMs, progress);
    return driver.all('try').length;
  };
  t.equal(trials(200, having(0.02)), 1, 'with 10 s left');
  t.equal(trials(200, having(0.5)), 0, 'with 0.2 s left');
  t.equal(trials(3200, having(0.1, { startupMs: 3000 })), 0, 'with less left than a few of its starts');
  t.equal(trials(200, having(0.001)), 1, 'with little read, and all of that in its buffer');
  t.equal(trials(200, having(1)), 0, 'for one that has read everything');
  t.equal(trials(1100, having(1)), 1, 'unless it goes on for long');
  t.equal(trials(500, { consumed: 0, produced: 0 }), 0, 'while it starts');
  t.equal(trials(1500, { consumed: 0, produced: 0 }), 1, 'unless that takes long');
});

t.test('a lead that reads as it goes is trimmed', async (t) => {
  const driver = beingTried(having(0.03));
  driver.tried(1, { offer: { keepsLead: true } });
  t.equal(driver.all('trim').length, 1, 'the trims');
  t.equal(driver.all('stop').length, 0, 'the stops');
});

t.test('any other is dropped only if the split should end sooner', async (t) => {
  const stops = (progress, offer, atMs = 1000, workers = 2) => {
    const driver = beingTried(having(1), workers);
    driver.tick(atMs, progress);
    driver.tried(1, { offer });
    return driver.all('stop').length;
  };
  t.equal(stops(having(1), { keepsLead: true, pace: taking(10_000) }), 1, 'all is read, and 9 s are left');
  t.equal(stops(having(1), { keepsLead: true, pace: taking(2000) }), 0, 'all is read, and 1 s is left');
  t.equal(stops(having(0.1), { keepsLead: false }), 1, 'a tenth is done, in another way');
  t.equal(stops(having(0.6), { keepsLead: false }), 0, 'most is done, in another way');
  t.equal(stops(having(0.1), { keepsLead: false, speedUpMax: 1.2 }), 0, 'it uses most of the cores already');
  t.equal(stops(having(0.1, { holdsFiles: true }), { keepsLead: true }), 1, 'it has files');
  t.equal(stops(having(0.1, { hasPrinted: true }), { keepsLead: false }), 0, 'it has printed');
  t.equal(stops(having(1), { keepsLead: true, pace: taking(100) }, 9000), 1, 'it has outlasted its estimate');
});

t.test('the works of a dropped lead start at the first byte', async (t) => {
  const driver = beingTried(having(1));
  driver.tried(1, { offer: { keepsLead: false } });
  driver.fail(driver.running[0], KILLED);
  t.equal(driver.runningRanges, '0-50000000 50000000-100000000', 'the works');
  t.notOk(
    driver.running.some(({ isLead }) => isLead),
    'none is a lead',
  );
});

t.test('a lead that stays one work starts again unconfined only where that pays', async (t) => {
  const stops = (progress, answer) => {
    const driver = beingTried(having(1));
    driver.tick(1000, progress);
    driver.tried(1, answer);
    return driver.all('stop').length;
  };
  t.equal(stops(having(0.3)), 0, 'with little to go');
  t.equal(stops(having(0.03)), 1, 'with much');
  t.equal(stops(having(0.03, { hasPrinted: true })), 0, 'with much, and lines printed');
  t.equal(stops(having(1)), 0, 'with no telling');
  t.equal(stops(having(1, { holdsFiles: true })), 1, 'with no telling, and files that nobody can see');
  t.equal(stops(having(0.3), { foreseesObstacle: true }), 1, 'with an obstacle to come');
});

t.test('a lead that is cut off runs unconfined at once, and is never dropped', async (t) => {
  const driver = beingTried(having(1));
  driver.tell({ kind: 'leadOver', job: 1, awaitsVerdict: false });
  driver.end(driver.running[0], { kind: 'cutOff' });
  t.match(driver.running, [{ isLead: false, number: 1 }], 'the next attempt');
  driver.tried(1, { offer: { keepsLead: false } });
  driver.tick(5000, having(0.1));
  t.equal(driver.all('reshape').length + driver.all('stop').length, 0, 'the changes');
});

t.test('where works are wanted, the job waits for its verdict instead', async (t) => {
  const driver = new Driver({ workers: 2 }).submit(LEAD);
  driver.tell({ kind: 'leadOver', job: 1, awaitsVerdict: true });
  driver.end(driver.running[0], { kind: 'cutOff' });
  t.same(driver.running, [], 'the attempts before it');
  driver.tried(1, { offer: { keepsLead: false } });
  t.equal(driver.running.length, 2, 'the attempts after it');
});

t.test('a killed lead is retried, whatever its trial has seen', async (t) => {
  const driver = beingTried(having(0.1));
  driver.tried(1, { hasLastingEffect: true });
  driver.fail(driver.running[0], KILLED);
  t.match(driver.running, [{ isLead: true, number: 2 }], 'the next attempt');
});

t.test('one that was let go on to a lasting effect is not', async (t) => {
  const driver = beingTried(having(0.1));
  driver.tell({ kind: 'leadOver', job: 1, awaitsVerdict: false });
  driver.tell({ kind: 'observed', job: 1, hasLastingEffect: true });
  driver.fail(driver.running[0], KILLED);
  t.same([driver.running, driver.all('fail').length], [[], 1], 'the attempts, and the failures');
});

import t from 'tap';
import { Driver } from './driver.js';

const uncut = (mayBeCutLater) => ({ size: 1000, divisible: false, mayBeCutLater });
const SPLITS = { offer: { keepsLead: true } };
const SOME_READ = { consumed: 10, produced: 10 };

t.test('a job is tried once, when a slot is idle and its work has lasted', async (t) => {
  const driver = new Driver({ workers: 2 }).submit(uncut('whenSlotsAreIdle')).submit({ size: 10 });
  driver.tick(500);
  t.equal(driver.all('try').length, 0, 'trials while both slots are busy');
  driver.succeed(driver.running[1]);
  driver.tick(600, SOME_READ);
  t.equal(driver.all('try').length, 1, 'trials once a slot is idle');
  t.equal(driver.all('trim').length, 0, 'trims before the answer');
  driver.tried(1, SPLITS);
  driver.tell({ kind: 'trimmed', attempt: driver.all('trim')[0].attempt, end: 500 });
  t.equal(driver.running[1].range.start, 500, 'the idle slot takes part of the job');
});

t.test('a short work is not worth a trial', async (t) => {
  const driver = new Driver({ workers: 2 }).submit(uncut('whenSlotsAreIdle'));
  driver.tick(50, SOME_READ);
  t.equal(driver.all('try').length, 0, 'the trials');
});

t.test('a job that is found indivisible is left alone, even by a resize', async (t) => {
  const driver = new Driver({ workers: 2 }).submit(uncut('whenSlotsAreIdle'));
  driver.tick(200, SOME_READ);
  driver.tried(1);
  driver.tell({ kind: 'resized', workers: 4 });
  driver.tick(2000, SOME_READ);
  t.equal(driver.all('try').length, 1, 'the trials');
  t.equal(driver.all('trim').length, 0, 'the trims');
  t.equal(driver.all('stop').length, 0, 'the stops');
});

t.test("a resize's grace starts again after the trial that it led to", async (t) => {
  const driver = new Driver({ workers: 2 }).submit(uncut('whenResized'));
  driver.tick(500);
  t.equal(driver.all('try').length, 0, 'trials before the resize');
  driver.tell({ kind: 'resized', workers: 3 });
  t.equal(driver.all('try').length, 1, 'trials after it');
  driver.tick(2000);
  driver.tried(1, SPLITS);
  driver.tell({ kind: 'trimmed', attempt: driver.all('trim')[0].attempt, end: 1000 });
  driver.tick(2300);
  t.equal(driver.all('stop').length, 0, 'stops within the grace');
  driver.tick(2500);
  t.equal(driver.all('stop').length, 1, 'stops after it, of a work that could not be trimmed');
});

t.test('a resize that comes during a trial still makes room after it', async (t) => {
  const driver = new Driver({ workers: 2 }).submit(uncut('whenSlotsAreIdle'));
  driver.tick(200);
  driver.tell({ kind: 'resized', workers: 4 });
  driver.tick(2000);
  driver.tried(1, SPLITS);
  t.equal(driver.all('trim').length, 1, 'the trims');
});

t.test('an answer that comes after the work has ended changes nothing', async (t) => {
  const driver = new Driver({ workers: 2 }).submit(uncut('whenSlotsAreIdle'));
  driver.tick(200);
  driver.succeed(driver.running[0]);
  driver.tried(1, SPLITS, { headerEnd: 10, probesHeader: true });
  t.equal(driver.all('start').length, 1, 'the attempts');
  t.equal(driver.releasedRanges, '0-1000', 'the output released');
});

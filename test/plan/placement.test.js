import t from 'tap';
import { place } from '../../dist/lib/src/plan/placement.js';

const a = { name: 'a', id: '1', slots: 2, own: 0, others: 0 };
const b = { name: 'b', id: '2', slots: 4, own: 1, others: 0 };
const full = { name: 'c', id: '3', slots: 8, own: 0, others: 8 };
const AGENTS = [b, a, full];

t.test('least-loaded', async (t) => {
  t.equal(place('least-loaded', AGENTS, undefined, 0), b, 'the agent with most free slots is chosen');
  const twin = { ...a, id: '9' };
  t.equal(place('least-loaded', [a, twin], a, 0), twin, 'agents with equal loads take turns');
});

t.test('round-robin', async (t) => {
  t.equal(place('round-robin', AGENTS, undefined, 0), a, 'it starts with the first name');
  t.equal(place('round-robin', AGENTS, a, 0), b, 'it goes on by name');
  t.equal(place('round-robin', AGENTS, b, 0), a, 'it passes over a full agent');
  t.equal(place('round-robin', AGENTS, full, 0), a, 'it starts again after the last name');
});

t.test('random', async (t) => {
  t.equal(place('random', AGENTS, undefined, 0), a, 'the lowest draw gives the first agent');
  t.equal(place('random', AGENTS, undefined, 0.99), b, 'the highest gives the last that has a free slot');
});

t.test('where no slot is free', async (t) => {
  t.equal(place('least-loaded', [full], undefined, 0), full, "a work queues behind other clients' works");
  t.equal(
    place('least-loaded', [{ ...a, own: 2 }], undefined, 0),
    undefined,
    "but not behind its own client's",
  );
});

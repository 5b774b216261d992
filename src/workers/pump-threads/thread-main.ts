// A pump thread starts here. Nothing that is imported at the top may load koffi: see `Life`.
import { workerData } from 'node:worker_threads';
import { lifeOf } from './lane.js';

async function main(memory: SharedArrayBuffer): Promise<void> {
  const life = lifeOf(memory);
  if (!life.begin()) return;
  try {
    const { serveLanes } = await import('./thread-loop.js');
    serveLanes(memory);
  } finally {
    life.end();
  }
}

void main(workerData as SharedArrayBuffer);

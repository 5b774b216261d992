import { readFileSync } from 'node:fs';
import type { MessageCentre } from '../src/flow/messages.js';
import { canonicalMessage } from '../src/protocol/message-names.js';
import { exported, loadModule } from './host/load.js';
import { send } from './host/stdio.js';

type FlowModule = (settings: unknown, messages: MessageCentre) => unknown;

const [id, json] = process.argv.slice(2);
const own = new Set<string>();

const messages: MessageCentre = {
  post(name) {
    if (typeof name !== 'string' || /^\s*$|\n/.test(name))
      throw new TypeError('a message is one line of text');
    own.add(`${id}.${name.trim()}`);
    send(`${name}\n`, 3);
  },
  isPosted: (name) =>
    own.has(name) ||
    `\n${readFileSync(process.env.GANGSAW_MESSAGES!, 'utf8')}`.includes(`\n${canonicalMessage(name)}\n`),
};

// The job ends as any program does, once the timers and writes that it left under way have.
void loadModule()
  .then((module) => exported<FlowModule>(module, 'default')(JSON.parse(json!), messages))
  .then(() => process.removeAllListeners('beforeExit'));

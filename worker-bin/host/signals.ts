// Imported for its effect, ahead of a shipped worker's own code.
import { disableInspectorSignal } from '../../src/posix/runtime/inspector.js';

disableInspectorSignal();
// Under nohup, Node resets the ignored SIGHUP that it inherits, so the manager sets a variable too.
if (process.env.GANGSAW_NOHUP !== undefined) process.on('SIGHUP', () => {});

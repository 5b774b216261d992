// Imported for its effect, ahead of a shipped worker's own code.
import { disableInspectorSignal } from '../../src/posix/inspector.js';

disableInspectorSignal();
// Node has undone the ignoring that this worker inherited, so the manager also says it in the environment.
if (process.env.GANGSAW_NOHUP !== undefined) process.on('SIGHUP', () => {});

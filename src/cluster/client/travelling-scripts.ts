import { existsSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { readAt } from '../../posix/descriptor.js';
import { tryFile } from '../../posix/files/try-file.js';
import { isUnderWorkingDirectory } from '../wire/parcel.js';

/** The first four bytes, in hex, of an ELF file and of the kinds of Mach-O file. */
const COMPILED_MAGIC = ['7f454c46', 'cffaedfe', 'cafebabe'];

/** Whether a file that a command names is sent to the agents unasked. */
export function travelsByItself(name: string): boolean {
  return isUnderWorkingDirectory(name) && !isInstalled(name) && !isCompiled(name);
}

/** A package's script works only with the rest of its installation, so each host uses its own. */
function isInstalled(name: string): boolean {
  for (let folder = dirname(relative('.', name)); folder !== '.'; folder = dirname(folder)) {
    const isEnvironment = ['pyvenv.cfg', 'conda-meta'].some((mark) => existsSync(join(folder, mark)));
    if (isEnvironment || folder.endsWith('node_modules')) return true;
  }
  return false;
}

/** An agent may have another processor, or other libraries. */
function isCompiled(name: string): boolean {
  const magic = Buffer.alloc(4);
  tryFile(name, 'r', (fd) => readAt(fd, magic, 0));
  return COMPILED_MAGIC.includes(magic.toString('hex'));
}

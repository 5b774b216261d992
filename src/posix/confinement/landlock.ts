import { closeSync, openSync } from 'node:fs';
import { isShortage } from '../../model/errors.js';
import { closeFd } from '../descriptor.js';
import { O_PATH, checked, structOf, systemCall } from './linux.js';
import { writableDevices } from './places.js';

const CREATE_RULESET_VERSION = 1;
const RULE_PATH_BENEATH = 1;
const WRITE_FILE = 1 << 1;
/** From REMOVE_DIR to MAKE_SYM: every way of removing or making an entry in a directory. */
const CHANGE_ENTRIES = 0x1ff0;
const MAKE_DEVICES = (1 << 6) | (1 << 11);
const REFER = { abi: 2, bits: 1 << 13 };
const TRUNCATE = { abi: 3, bits: 1 << 14 };
const BIND_AND_CONNECT_TCP = { abi: 4, bits: 3 };
const SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS = { abi: 6, bits: 3 };

/**
 * The latest version of Landlock whose rights the kernel accepts, or 0. Some of RHEL 9's kernels claim
 * version 6, and refuse to scope signals.
 */
export function landlockAbi(): number {
  const claimed = systemCall('landlock_create_ruleset', 0, 0, CREATE_RULESET_VERSION);
  for (let abi = claimed; abi > 0; abi--) {
    try {
      closeFd(openRuleset(abi));
      return abi;
    } catch (error) {
      if (isShortage(error)) throw error;
    }
  }
  return 0;
}

/** Whether Landlock keeps signals among the confined processes. */
export function scopesSignals(abi: number): boolean {
  return abi >= SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS.abi;
}

/**
 * A ruleset that allows writing only beneath `directory` and to harmless devices. The seccomp filter and
 * the manager's answers cover all of this, so Landlock is a second line.
 */
export function openRuleset(abi: number, directory?: string): number {
  const ifKnown = (right: { abi: number; bits: number }): number => (abi >= right.abi ? right.bits : 0);
  const writing = WRITE_FILE | CHANGE_ENTRIES | ifKnown(REFER) | ifKnown(TRUNCATE);
  const handled = structOf(
    writing,
    ifKnown(BIND_AND_CONNECT_TCP),
    ifKnown(SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS),
  );
  const ruleset = checked('Landlock', systemCall('landlock_create_ruleset', handled, handled.length, 0));
  if (directory === undefined) return ruleset;
  try {
    allow(ruleset, directory, writing & ~MAKE_DEVICES);
    for (const device of writableDevices()) allow(ruleset, device, WRITE_FILE);
  } catch (error) {
    closeFd(ruleset);
    throw error;
  }
  return ruleset;
}

function allow(ruleset: number, path: string, rights: number): void {
  const fd = openSync(path, O_PATH);
  try {
    checked('Landlock', systemCall('landlock_add_rule', ruleset, RULE_PATH_BENEATH, structOf(rights, fd), 0));
  } finally {
    closeSync(fd);
  }
}

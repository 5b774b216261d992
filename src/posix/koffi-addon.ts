// The command's bundle imports this in place of `koffi`, whose own loader adds a tenth to a short run's CPU
// time. This file alone knows where koffi keeps its addon, and test/bundle.test.js checks that it is right.
// Where the addon is elsewhere, or is for another libc, koffi's loader is used.
import type Koffi from 'koffi';

function load(): typeof Koffi {
  const { platform, arch } = process;
  const addon = { exports: {} };
  for (const modules of [`${__dirname}/../node_modules`, `${__dirname}/../..`]) {
    try {
      process.dlopen(addon, `${modules}/@koromix/koffi-${platform}-${arch}/${platform}_${arch}/koffi.node`);
      const koffi = addon.exports as typeof Koffi;
      if (koffi.version.startsWith('3.5.')) return koffi;
    } catch {
      // Try the next place, and then koffi's loader.
    }
  }
  return require('koffi') as typeof Koffi;
}

export default load();

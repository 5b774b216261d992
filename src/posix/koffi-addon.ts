// The command's bundle imports this in place of `koffi`, whose own loader takes a tenth of a short run's time
// to find its addon. Where the addon is not in its usual place, or is for another libc, that loader is used.
import type Koffi from 'koffi';

function load(): typeof Koffi {
  const { platform, arch } = process;
  const addon = { exports: {} };
  for (const modules of [`${__dirname}/../node_modules`, `${__dirname}/../..`]) {
    try {
      process.dlopen(addon, `${modules}/@koromix/koffi-${platform}-${arch}/${platform}_${arch}/koffi.node`);
      if ((addon.exports as typeof Koffi).version.startsWith('3.5.')) return addon.exports as typeof Koffi;
    } catch {
      // Try the next place, and then koffi's loader.
    }
  }
  return require('koffi') as typeof Koffi;
}

export default load();

// What `koffi` stands for in the command's bundle. koffi's own loader takes a tenth of a short run's time to find the addon
// that is opened here. Where that is not in its usual place, or is for another libc, the loader does the work.
import type Koffi from 'koffi';

function load(): typeof Koffi {
  const { platform, arch } = process;
  const addon = { exports: {} };
  for (const modules of [`${__dirname}/../node_modules`, `${__dirname}/../..`]) {
    try {
      process.dlopen(addon, `${modules}/@koromix/koffi-${platform}-${arch}/${platform}_${arch}/koffi.node`);
      if ((addon.exports as typeof Koffi).version.startsWith('3.5.')) return addon.exports as typeof Koffi;
    } catch {
      // The next place, or the loader.
    }
  }
  return require('koffi') as typeof Koffi;
}

export default load();

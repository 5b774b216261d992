import { cpuAllowance } from '../../dist/lib/src/posix/cpu-allowance.js';
import { seq, test } from '../support/sandbox.js';

delete process.env.SLURM_CPUS_PER_TASK;

const CASES = [
  ['no cgroups', Infinity, {}],
  ['no quota', Infinity, { 'proc/self/cgroup': '0::/\n', 'sys/fs/cgroup/cpu.max': 'max 100000\n' }],
  ['half a CPU', 1, { 'proc/self/cgroup': '0::/\n', 'sys/fs/cgroup/cpu.max': '50000 100000\n' }],
  [
    'the smallest quota on the way up',
    3,
    {
      'proc/self/cgroup': '0::/a/b/c\n',
      'sys/fs/cgroup/a/cpu.max': '800000 100000\n',
      'sys/fs/cgroup/a/b/cpu.max': '250000 100000\n',
      'sys/fs/cgroup/a/b/c/cpu.max': 'max 100000\n',
    },
  ],
  [
    "version 1, in a container that is told the host's path",
    2,
    {
      'proc/self/cgroup': '5:cpuset:/\n4:cpu,cpuacct:/docker/abc\n0::/\n',
      'sys/fs/cgroup/cpu/cpu.cfs_quota_us': '200000\n',
      'sys/fs/cgroup/cpu/cpu.cfs_period_us': '100000\n',
    },
  ],
  [
    'version 1 with no quota',
    Infinity,
    {
      'proc/self/cgroup': '1:cpu:/\n',
      'sys/fs/cgroup/cpu/cpu.cfs_quota_us': '-1\n',
      'sys/fs/cgroup/cpu/cpu.cfs_period_us': '100000\n',
    },
  ],
];

for (const [name, cpus, files] of CASES)
  test(`the CPU allowance: ${name}`, files, async (t, box) => t.equal(cpuAllowance(box.dir), cpus));

test("the default worker count keeps within Slurm's, and -j need not", { f: seq(900) }, async (t, box) => {
  const env = { SLURM_CPUS_PER_TASK: '1' };
  const slotsOf = async (...flags) => {
    const run = await box.run(['f', '--range-size', '1k', ...flags, '--', 'cat'], { env });
    return Math.max(...run.all('work-started').map(({ slot }) => slot + 1));
  };
  t.equal(await slotsOf(), 1, 'by default');
  t.ok((await slotsOf('-j', '3')) > 1, 'with -j');
});

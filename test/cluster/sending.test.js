// What goes to the agents with a command: files and variables.
import { assertOutput } from '../support/cluster.js';
import { clusterTest, seq } from '../support/sandbox.js';

clusterTest('a pipe that the command names is sent along', { f: seq(9) }, {}, async (t, box, cluster) => {
  await box.sh('mkdir agent-tmp');
  await cluster.addAgents({ a: 2 }, { env: { TMPDIR: box.path('agent-tmp') } });
  const gangsaw = `gangsaw f ${cluster.flags.join(' ')} --range-size 4`;
  assertOutput(t, await box.sh(`${gangsaw} -- grep -vFf <(seq 7)`), '8\n9\n');
  const script = `'grep -vFf "$LIST"; [[ $LIST == $SHARED/agent-tmp/* ]]'`;
  assertOutput(
    t,
    await box.sh(`LIST=/dev/fd/5 ${gangsaw} --merge concat -c ${script} 5< <(seq 2 8)`),
    '1\n9\n',
  );
  const printsPath = await box.sh(`${gangsaw} --merge concat -c 'cat >/dev/null; ls /dev/fd/5' 5< <(seq 2)`);
  t.match(printsPath.stdout, /^\S+\/agent-tmp\//, "a script names the agent's copy");
});

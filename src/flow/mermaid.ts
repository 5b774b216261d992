import { awaitedBy, type FlowJob } from './classes.js';
import { posterOf, type Graph } from './graph.js';
import { START } from './messages.js';

const KEYWORDS = new RegExp(
  '^(end|graph|flowchart|subgraph|direction|style|class|classDef|linkStyle|click|call|href|' +
    String.raw`default|interpolate|o|x|job_\d+)$`,
  'i',
);

/** A dotted arrow is a message posted mid-run. */
export function mermaidOf({ jobs }: Graph): string {
  const nodeOf = ({ id, line }: FlowJob): string =>
    /^[A-Za-z][A-Za-z\d_]*$/.test(id) && !KEYWORDS.test(id) ? id : `job_${line}`;
  const label = (text: string): string =>
    `"${text.replace(/[^\p{L}\p{N} _./-]/gu, (character) => `#${character.codePointAt(0)};`)}"`;
  const nodes = [...jobs.values()].map((job) => `${nodeOf(job)}[${label(job.id)}]`);
  const edges = [...jobs.values()].flatMap((job) =>
    awaitedBy(job)
      .filter((message) => message !== START)
      .map((message) => {
        const poster = jobs.get(posterOf(message))!;
        const arrow = message === poster.id ? '-->' : `-.->|${label(message.slice(poster.id.length + 1))}|`;
        return `${nodeOf(poster)} ${arrow} ${nodeOf(job)}`;
      }),
  );
  return ['flowchart LR', ...nodes, ...edges].join('\n  ') + '\n';
}

import t from 'tap';
import { findAwkObjection } from '../../dist/lib/src/commands/awk/objection.js';

const variable = (name) => ({ kind: 'variable', name });

const OBJECTIONS = {
  '{print "END"} # NR': undefined,
  '{print $1 / 2, ($2 > 3)}': undefined,
  'BEGIN {FS = OFS = ","} {print $2, $1}': undefined,
  '{count++; print}': undefined,
  '{total = 0; for (i = 1; i <= NF; i++) total += $i; print total}': undefined,
  '{n = split($0, parts); print parts[n]}': undefined,
  '{OFS = "-"; $1 = $1; print}': undefined,
  '{print ENVIRON["HOME"]}': undefined,
  '{print "open}': { kind: 'unclosedLiteral' },
  'NR > 1': { kind: 'keyword', keyword: 'NR' },
  'BEGIN {print "title"} 1': { kind: 'keyword', keyword: 'BEGIN' },
  '/x/ {match($0, /y/)} {print RSTART}': { kind: 'keyword', keyword: 'RSTART' },
  '/a/, /b/': { kind: 'rangePattern' },
  '{print >> "log"}': { kind: 'printsToFile' },
  '!seen[$0]++': variable('seen'),
  '{text = text $1; print text}': variable('text'),
  '/^>/ {name = $0} {print name}': variable('name'),
  '{gsub(/a/, "b", kept); print kept}': variable('kept'),
  '{print tolower($2) n++}': variable('n'),
  '{if ($1) n++; print}': undefined,
  '{$5 += 1; OFS = "-"; print}': variable('OFS'),
  '{sub(/a/, "b", $2); OFS = "-"; print}': variable('OFS'),
  '{NF--; OFS = "-"; print}': variable('OFS'),
  '/x/ {ORS = " "; print} 1': variable('ORS'),
  '{print "odd" > "/dev/stderr"}': undefined,
  '{FS = ","; print $1}': variable('FS'),
  '{print $1, $2; OFS = "-"}': variable('OFS'),
};

for (const [program, expected] of Object.entries(OBJECTIONS))
  t.strictSame(findAwkObjection(program), expected, program);

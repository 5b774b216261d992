import t from 'tap';
import { judgeAwkProgram } from '../../dist/lib/src/commands/awk/objection.js';

const variable = (name) => ({ kind: 'variable', name });

const JUDGEMENTS = {
  '{print "END"} # NR': 'lines',
  '{print $1 / 2, ($2 > 3)}': 'lines',
  'BEGIN {FS = OFS = ","} {print $2, $1}': 'lines',
  '{count++; print}': 'lines',
  '{total = 0; for (i = 1; i <= NF; i++) total += $i; print total}': 'lines',
  '{n = split($0, parts); print parts[n]}': 'lines',
  '{OFS = "-"; $1 = $1; print}': 'lines',
  '{print ENVIRON["HOME"]}': 'lines',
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
  '{if ($1) n++; print}': 'lines',
  '{$5 += 1; OFS = "-"; print}': variable('OFS'),
  '{sub(/a/, "b", $2); OFS = "-"; print}': variable('OFS'),
  '{NF--; OFS = "-"; print}': variable('OFS'),
  '/x/ {ORS = " "; print} 1': variable('ORS'),
  '{print "odd" > "/dev/stderr"}': 'lines',
  '{FS = ","; print $1}': variable('FS'),
  '{print $1, $2; OFS = "-"}': variable('OFS'),
  '{if ($1) kind = "a"; else kind = "b"; print kind}': 'lines',
  '{if ($1) kind = "a"; else next; print kind}': 'lines',
  '{$1 || (kind = "b"); print kind}': variable('kind'),
  '{for (i = 1; i <= NF; i++) last = $i; print last}': variable('last'),
  '{print ($1 in seen); seen[$1]}': variable('seen'),
  'NR % 4 == 2': 'fastq',
  '(NR - 2) % 4 == 0 {print length}': 'fastq',
  'NR % 4 == 1 {title = $0; next} NR % 4 == 2 {bases = $0; next} {print title, bases}': 'fastq',
  'NR % 4 == 2 {print title} NR % 4 == 3 {title = $0}': variable('title'),
  '/^@/ {next} NR % 4 == 1 {title = $0} NR % 4 == 2 {print title}': variable('title'),
  'NR % 4 == 1 && /x/ {title = $0} NR % 4 == 2 {print title}': variable('title'),
  '(NR - 2) % 4 == 3': { kind: 'keyword', keyword: 'NR' },
  'NR % 8 == 2': { kind: 'keyword', keyword: 'NR' },
  'NR % 4 == 2 {print NR}': { kind: 'keyword', keyword: 'NR' },
  '{gap += $1 - last; last = $1} END {print gap}': variable('last'),
  '{counts[$1][$2]++}': undefined,
  [`{print ${'('.repeat(5000)}1${')'.repeat(5000)}}`]: undefined,
};

for (const [program, expected] of Object.entries(JUDGEMENTS))
  t.strictSame(judgeAwkProgram(program), expected, program);

// Programs whose output for a line depends on an earlier line that a sample is unlikely to hold.
import t from 'tap';
import { analyseCommand } from '../../dist/lib/src/commands/analyse.js';
import { lines, seq, test } from '../support/sandbox.js';

const CARRY_STATE = String.raw`
  perl -ne '$d = 1 if /A/; next if $d && /B/; print'
  perl -ne 'if (/A/) { $d = 1 } print unless $d'
  perl -ne 'if (/A/) { $d = 1 } elsif (/B/) { next } elsif (/1/) { print } else { $d = 0 } print $d'
  perl -ne '/A/ and $d = 1; print "$d $_"'
  perl -ne '$d ||= /A/; print if $d'
  perl -ne '($k, $v) = split if /A/; print "$k\n"'
  perl -ne '$h{$1} = 1 if /(A)/; print if $h{A}'
  perl -ne 'push @all, $_ if /A/; print scalar(@all), "\n"'
  perl -ne 'push @{$h{a}}, 1 if /A/; print %h ? 1 : 0'
  perl -ne 'BEGIN { $d = 0 } $d = 1 if /A/; print $d'
  perl -ne '/(A)/; print "$1\n"'
  perl -ne 'print if m?7?'
  perl -ne 'print if 5..7'
  perl -ne 'print unless /A/ ... /B/'
  perl -ne 'last if /A/; print'
  perl -ne 'exit if /A/; print'
  perl -ne '<> if /A/; print'
  perl -pe '$\ = "-" if /A/'
  perl -pe '$/ = "5" if /A/'
  perl -pe 's/A/$n = 1/e; s/$/$n/'
  perl -lane '$t = $F[0] if /A/; print $t'
  perl -nE 'state $d; $d = 1 if /A/; print if $d'
  perl -ne 'sub mark { $d = 1 } mark() if /A/; print $d'
  perl -e 'my $d; while (my $line = <>) { $d = 1 if $line =~ /A/; print $line unless $d }'
  perl -ne 'print "$.: $_" if /A/'
  perl -pe 's/A/$. /'
  perl -ne 'print "@{[ $n += 1 ]} $_" if /A/'
  perl -ne 'warn "twice: $_" if $seen{$_}++; print'
  perl -ne 'warn "again" and next if /A/ && $n++; print'
  perl -ne 'print unless $::seen{$_}++'
  perl -ne '@F = split if /A/; print "$F[0] $_"'
  perl -ne 'last if /A/; print for split'
  perl -e 'my %seen; print grep { !$seen{$_}++ } <>'
  perl -e 'for (<>) { $total += 1 if /A/; print $total }'
  awk '{if (/E/) match($0, /5/); print RSTART}'
  awk '{print RSTART; match($0, /A/)}'
  awk '{/A/ && match($0, /A/); print RLENGTH}'
  awk '{if (/B/) x = 1; else match($0, /A/); print RSTART}'
  awk '{for (i = 2; i <= NF; i++) match($i, /5/); print RSTART}'
  awk '{for (i = 2; i <= NF; i++) if (match($i, /5/)) print $i; print RSTART}'
  awk '/A/ && match($0, /A/) {next} {print RSTART}'
  awk '{if (/A/) sub(/^/, substr($0, 1, 1), kept); print kept}'
  awk '{if (/A/) split(substr($0, 1, 2), parts); print length(parts)}'
  awk '{n = split($0, parts, separator); print n; if (/A/) separator = "1"}'
  awk '{split(/A/ ? $0 : "", parts); for (key in parts) print "found"; print key}'
  cut -d$'\n' -f2
  cut --delimiter=$'\n' -f2-
  cut -z -d '' -f2
  grep -f -
  jq -r '"\(.)", input, "x"'
  jq -c '[1, 2, 3] | .[input:2]'
  mlr --csv put 'ENV["last"] = ENV["last"] . "x"; $b = ENV["last"]'`;

const KEEP_NONE = String.raw`
  perl -pe 's/(\d)(\d)/$2$1/; tr/a-z/A-Z/'
  perl -pe 's{(\d+)}{$1 * 2}ge'
  perl -ne 'print "$1\n" if /(\d)5/'
  perl -ne 's/a/b/; print $1 if /(\d)5/'
  perl -ne 'next unless /(\d)5/; print "$1\n"'
  perl -ne 'if (/(\d)5/) { $d = $1; print "$d\n" } else { print }'
  perl -lane '$F[0] =~ s/1/2/; print "@{[ reverse @F ]}"'
  perl -lane '$, = "\t"; print @F[0..2]'
  perl -F, -lane 'my $sum = 0; $sum += $_ for @F; print $sum / 2'
  perl -lne '($k, $v) = split /=/; my ($a1, $b1) = ($v, $k); print "$a1 $b1 $k"'
  perl -lne 'for $i (1..3) { print $_ x $i } for ($j = 0; $j < 2; $j++) { last if $j }'
  perl -lne 'my %seen; print join " ", grep { !$seen{$_}++ } split'
  perl -ne 'BEGIN { %want = (1 => 1); $k = 2 } chomp; print if $want{$_} or $_ % $k == 0'
  perl -pe 'warn "$n lines\n" unless ++$n % 1000'
  perl -lne 'if (/1/) { $x = 1 } elsif (/2/) { $x = 2 } else { $x = 3 } print $x'
  perl -lne '$m = $n = 0; undef %h; chomp($x = $_); local $, = " "; $h{$x}++; print $m++, $n++, %h'
  perl -ne 'print "END of $ENV{USER}: y/n\n" if /#/'
  perl -e '$k = 2; while (my $line = <STDIN>) { chomp $line; print $line x $k }'
  awk '{match($0, /5/); print RSTART}'
  awk 'match($0, /5/) {print substr($0, RSTART, RLENGTH)}'
  awk '/1/ && match($0, /5/) {print RSTART}'
  awk '{if (NF && match($0, /5/)) print RSTART}'
  awk '{for (i = 1; i <= NF; i++) if (match($i, /5/)) print substr($i, RSTART, RLENGTH)}'
  awk '{if (NF) if (match($0, /5/)) {print RSTART; print RLENGTH}}'
  awk '{s = $0; while (match(s, /5/)) {print RSTART; s = substr(s, RSTART + 1)}}'
  awk '{split(substr($0, 1, 3), a); for (k in a) print k; for (k in a) {print a[k]}}'
  cut -z -d$'\n' -f2
  jq -c '{input: .a, text: "no input \(.b) halt"} # or input'
  mlr --csv filter 'ENV["USER"] == $a'`;

const vetoOf = async (script) => (await analyseCommand(['bash', '-c', script])).veto;

t.test('state that is carried from line to line is found', async (t) => {
  for (const script of lines(CARRY_STATE)) t.ok(await vetoOf(script.trim()), script.trim());
  t.ok(await vetoOf(`perl -ne 'print unless \${$seen}{$_}++'`), 'through a reference');
  t.ok(await vetoOf(`jq '. # 5" disk\n, input # 8"'`), 'past a quote in a comment');
});

t.test('programs that look alike, but carry nothing, are not vetoed', async (t) => {
  for (const script of lines(KEEP_NONE)) t.same(await vetoOf(script.trim()), undefined, script.trim());
});

/** Its only letters lie between the places that a trial samples. */
const RARE = seq(30_000).replace('\n4321\n', '\nA E 5\n').replace('\n27654\n', '\nB\n');

test('such programs give the serial output', { f: RARE }, async (t, box) => {
  for (const script of [
    `perl -ne '$d = 1 if /A/; next if $d && /B/; print'`,
    `awk '{if (/E/) match($0, /5/); print RSTART}'`,
    String.raw`cut -d$'\n' -f2`,
    String.raw`D=$'\n'; cut -d "$D" -f2`,
  ]) {
    const serial = await box.sh(`cat f | { ${script}; }`);
    const run = await box.run(['-j3', 'f', '-c', script]);
    t.equal(run.status, 0, `${script}: status`);
    t.ok(run.stdout === serial.stdout, `${script}: the serial run's output`);
  }
});

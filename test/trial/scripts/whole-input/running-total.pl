use strict;

my $total = 0;
while (<>) {
    my @f = split;
    $total += $f[9];
    print "$f[0] $total\n";
}

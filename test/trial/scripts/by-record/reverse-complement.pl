use strict;

while (my $id = <STDIN>) {
    chomp(my $seq = <STDIN>);
    my $plus = <STDIN>;
    chomp(my $qual = <STDIN>);
    $seq =~ tr/ACGT/TGCA/;
    print $id, scalar reverse($seq), "\n", $plus, scalar reverse($qual), "\n";
}

use strict;

chomp(my $head = <STDIN>);
my @names = split /\t/, $head;
print "gene,score\n";
while (<STDIN>) {
    chomp;
    my %row;
    @row{@names} = split /\t/;
    print "$row{gene},$row{score}\n";
}

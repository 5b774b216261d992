use strict;

my $last = '';
while (<>) {
    my $status = (split)[8];
    print if $status ne $last;
    $last = $status;
}

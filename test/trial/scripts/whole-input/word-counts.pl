use strict;

my %count;
while (<>) { $count{ lc $_ }++ for /\w+/g }
print "$_\t$count{$_}\n" for sort keys %count;

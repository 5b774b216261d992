use strict;
use warnings;

while (<>) {
    s/^(\d+\.\d+)\.\d+\.\d+/$1.x.x/;
    print;
}

#!/bin/sh
# A persistent worker to copy: gangsaw FILE --persistent -- sh upper.sh

# Takes whole records on stdin, and prints their output.
process() { tr a-z A-Z; }

# Both files lose their names at once, so that nothing is left if the worker is killed.
dir=$(mktemp -d) || exit
exec 3>>"$dir/in" 4>>"$dir/out"
rm -r "$dir"

echo ready
while read -r _ length _; do
  head -c "$length" >/dev/fd/3
  if process </dev/fd/3 >/dev/fd/4; then
    echo "data $(wc -c </dev/fd/4)"
    cat /dev/fd/4
    echo done
  else
    echo "fail status $?"
  fi
done

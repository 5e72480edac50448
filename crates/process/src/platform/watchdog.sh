#!/bin/sh
# Outlives its owner, even after SIGKILL, to end what the owner started.
# Usage: watchdog.sh MARKER FOLDER, with a pipe from the owner as standard input.
read -r _
for _ in 1 2 3 4 5; do
  found=$(grep -lzs -- "^$1" /proc/[0-9]*/environ | cut -d/ -f3)
  [ -n "$found" ] || break
  for id in $found; do
    # Its group goes too, since some of that may have cleared their environment.
    group=$(sed -n 's/.*) . [0-9]* \([1-9][0-9]*\) .*/\1/p' "/proc/$id/stat")
    [ "${group:-1}" -gt 1 ] && kill -s KILL -- "-$group"
    kill -s KILL "$id"
  done
done
chmod -R u+rwX "$2"
rm -rf "$2"

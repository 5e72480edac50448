#!/bin/sh
# Runs a command in a container, then ends whatever it left running, as the host does.
# Usage: exec.sh MARKER [FOLDER PROGRAM ARGUMENT...]. With a marker alone, it only ends.
marker=$1
status=0
if [ $# -gt 1 ]; then
  if ! { cd "$2" && command -v -- "$3"; } >/dev/null 2>&1; then
    printf %s "$marker"
    exit 127
  fi
  shift 2
  (export "${marker?}" && exec "$@")
  status=$?
fi
for _ in 1 2 3 4 5; do
  found=$(grep -lzsx -- "$marker" /proc/[0-9]*/environ | cut -d/ -f3)
  [ -n "$found" ] || break
  # shellcheck disable=SC2086
  kill -KILL $found 2>/dev/null
done
exit $status

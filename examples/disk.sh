#!/bin/sh
# Usage: disk.sh FOLDER PERCENT. Fails when the folder's disk is fuller than that.
df -Pk "$1" | awk -v limit="$2" '
    NR == 2 { used = $5 + 0; printf "%d%% used, %.1f GiB free\n", used, $4 / 1048576 }
    END { exit (NR < 2 || used > limit) }'

#!/bin/sh
# Checks the newest backup and lists some of its files. It pauses between them, so that there is
# time to watch the output arrive on the dashboard.
set -e
archive=$(ls backups/*.tar.gz | tail -n 1)
gzip --test "$archive"
tar -tzf "$archive" | grep -v '/$' | head -n 8 | while read -r name; do
    echo "found $name"
    sleep 1
done
echo "$archive is sound"

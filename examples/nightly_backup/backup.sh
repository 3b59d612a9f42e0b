#!/bin/sh
# The steps of the backup. Put your own dump and upload commands in their places.
set -eu
# The dump's slot names the file, so a late upload and a backfill both get the right day.
night=${WHENABOUTS_ROOT_SLOT%%T*}
file=orders-$night.csv.gz
mkdir -p dumps

case $1 in
dump)
    # Write under another name first, so that a failure leaves no dump that looks whole.
    awk -F , -v day="$(date -u -d "$night -1 day" +%F)" 'NR == 1 || $1 == day' orders.csv >dumps/partial
    gzip -f dumps/partial
    mv dumps/partial.gz "dumps/$file"
    ;;
upload)
    mkdir -p offsite
    cp "dumps/$file" offsite/
    ;;
verify)
    find dumps -name 'orders-*.gz' -exec gzip -t {} +
    ;;
esac

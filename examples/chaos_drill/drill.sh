#!/bin/sh
# Picks one of its arguments by the slot's key, so a replay picks the same one.
# It only names the replica: add the command that restarts it.
set -eu
number=$(printf %s "$WHENABOUTS_KEY" | cksum | cut -d ' ' -f 1)
shift $((number % $#))
echo "restart $1"

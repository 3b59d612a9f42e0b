#!/bin/sh
# Keeps a log of starts and stops. Add the command that switches your own system.
set -eu
echo "$WHENABOUTS_SLOT $1" >> staging.log

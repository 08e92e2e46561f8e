#!/bin/sh
# One night's plan of one stack, run in its folder: nightly.sh STACK HISTORY
# HISTORY is a folder that outlives the job, such as a mounted volume. Each night adds one masked log to it.
set -eu
stack=$1 logs=$2/$1
ETL_STORE=$(mktemp -d)
export ETL_STORE
trap 'rm -rf "$ETL_STORE"' EXIT
if [ -d "$logs" ]; then etl ingest "$logs" >/dev/null || echo "Some of the history could not be read." >&2; fi

log=$logs/$(date -u +%Y%m%dT%H%M%S)-$$.log
etl record --label "stack=$stack" --keep-log "$log" -- terraform plan -input=false -lock-timeout=10m
etl compare "$log" --same stack --fail-over 25% --format markdown >>"${GITHUB_STEP_SUMMARY:-/dev/stdout}"

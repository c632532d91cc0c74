#!/usr/bin/env bash
# Keeps the problems that the CSV files have. Set OUT to an empty folder to measure everything again. Options are passed on.
set -e
out=${OUT:-$(dirname "$0")}
seabench measure --out "$out" "$@"

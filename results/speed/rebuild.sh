#!/usr/bin/env bash
# Usage: rebuild.sh --yardstick FILE --data-dir DIR
seabench speed --seconds 0.5 --out "${OUT:-$(dirname "$0")}" "$@"

#!/usr/bin/env bash
# Usage: rebuild.sh --yardstick FILE --data-dir DIR
# For gpu.md: rebuild.sh --yardstick FILE --device cuda --parts steps --algos SEA++ --rounds 1
seabench speed --seconds 0.5 --out "${OUT:-$(dirname "$0")}" "$@"

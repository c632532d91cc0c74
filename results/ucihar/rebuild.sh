#!/usr/bin/env bash
# Resumes from packed.jsonl. Set OUT to an empty folder to train everything again.
set -e
out=${OUT:-$(dirname "$0")}
seabench run --dataset ucihar --profile quick --seeds 1 --algos Source Target Boosting Coral DANN SEA++ SEA-T \
    --out "$out" --no-mlflow "$@"
seabench tables --out "$out" --pack --no-mlflow --against SEA-T

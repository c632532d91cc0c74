#!/usr/bin/env bash
# Resumes from packed.jsonl. Set OUT to an empty folder to train everything again.
set -e
out=${OUT:-$(dirname "$0")}
seabench sweep --tune --select target-validation --trials 4 --profile quick --seeds 1 --dataset cmapss \
    --algos paper Boosting --set dropout=0.3 --out "$out" --no-mlflow "$@"
seabench sweep --tune --select target-validation --trials 4 --profile quick --seeds 1 --dataset cmapss \
    --algos SEA-T --set normalise=zscore dropout=0 --out "$out/sea-t" --no-mlflow "$@"
seabench tables --out "$out/sea-t" --pack --no-mlflow
seabench tables --out "$out" --pack --no-mlflow

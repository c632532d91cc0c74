#!/usr/bin/env bash
# Resumes from packed.jsonl. Set OUT to an empty folder to train everything again.
set -e
out=${OUT:-$(dirname "$0")}
seabench run --dataset cmapss --profile quick --seeds 1 --algos paper Boosting ablations --out "$out" --no-mlflow "$@"
seabench tables --out "$out" --pack --no-mlflow

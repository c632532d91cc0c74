#!/usr/bin/env bash
# Resumes from packed/. Set OUT to an empty folder to train everything again. Options are passed on.
set -e
out=${OUT:-$(dirname "$0")}
seabench run --dataset cmapss --profile quick --seeds 10 --set epochs=20 \
    --algos Source Boosting Coral SEA SEA++ --out "$out" --no-mlflow "$@"
seabench run --dataset cmapss --profile quick --seeds 10 --set epochs=20 jitter=0 \
    --algos Source SEA++ --out "$out" --no-mlflow "$@"
seabench tables --out "$out" --pack --no-mlflow

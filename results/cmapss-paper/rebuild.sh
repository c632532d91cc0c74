#!/usr/bin/env bash
# Resumes from packed/. Set OUT to an empty folder to train everything again. Options are passed on.
set -e
out=${OUT:-$(dirname "$0")}
seabench run --dataset cmapss --profile paper --seeds 1 --algos SEA++ --scenarios development --out "$out" --no-mlflow "$@"
seabench run --dataset cmapss --profile paper --seeds 1 --algos Source Coral --scenarios 1:3 3:4 --out "$out" --no-mlflow "$@"
seabench tables --out "$out" --pack --no-mlflow

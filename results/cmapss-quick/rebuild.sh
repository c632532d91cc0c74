#!/usr/bin/env bash
# Resumes from packed/. Set OUT to an empty folder to train everything again. Options are passed on.
set -e
out=${OUT:-$(dirname "$0")}
seabench run --dataset cmapss --profile quick --algos Target Source Boosting DDC Coral DANN BNM SDAT AdvSKM CoDATS SEA \
    ablations --out "$out" --no-mlflow "$@"
seabench run --dataset cmapss --profile quick --algos Source Coral SEA++ --set jitter=0 --out "$out" --no-mlflow "$@"
seabench run --dataset cmapss --profile quick --algos Coral SEA++ --set lambda_mean=0.1 --out "$out" --no-mlflow "$@"
seabench sweep --dataset cmapss --profile quick --seeds 1 --scenarios dev --out "$out" --no-mlflow "$@"
seabench tables --out "$out" --pack --no-mlflow

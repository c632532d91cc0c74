#!/usr/bin/env bash
# Resumes from packed/. Set OUT to an empty folder to train everything again. Options are passed on.
set -e
out=${OUT:-$(dirname "$0")}
seabench run --dataset dsads --profile quick --seeds 1 --algos Target Source Boosting DDC Coral DANN BNM LMMD SDAT \
    AdvSKM CoDATS CLUDA SEA ablations SEA-T --out "$out" --no-mlflow "$@"
seabench run --dataset dsads --profile quick --seeds 1 --algos Coral SEA++ --set lambda_mean=1 --out "$out" --no-mlflow "$@"
seabench run --dataset dsads --profile quick --seeds 1 --algos Source SEA++ --set jitter=0 dropout=0 --out "$out" --no-mlflow "$@"
seabench tables --out "$out" --pack --no-mlflow

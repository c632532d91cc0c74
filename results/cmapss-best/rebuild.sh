#!/usr/bin/env bash
# Resumes from packed/. Set OUT to an empty folder to train everything again. Options are passed on.
set -e
out=${OUT:-$(dirname "$0")}
seabench run --dataset cmapss --profile quick --set normalise=zscore \
    --algos Source Target Boosting SEA++ SEA-T --out "$out" --no-mlflow "$@"
for without in tolerance=2 averaging=0 "lambda_exo=0 lambda_sca=0 lambda_sfa=0"; do
    seabench run --dataset cmapss --profile quick --set normalise=zscore $without \
        --algos SEA-T --out "$out" --no-mlflow "$@"
done
seabench run --dataset cmapss --profile quick --set normalise=zscore jitter=0 \
    --algos Source --out "$out" --no-mlflow "$@"
seabench tables --out "$out" --pack --no-mlflow --against SEA-T

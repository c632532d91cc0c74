#!/usr/bin/env bash
# Resumes from packed/. Set OUT to an empty folder to train everything again. Options are passed on.
set -e
out=${OUT:-$(dirname "$0")}
z_scored() {
    seabench run --dataset cmapss --profile quick --out "$out" --no-mlflow "$@"
}
z_scored --algos Source Target Boosting SEA++ --set normalise=zscore "$@"
for without in "" tolerance=2 "lambda_exo=0 lambda_sca=0 lambda_sfa=0"; do
    z_scored --algos SEA-T --seeds 1 --set normalise=zscore $without "$@"
done
z_scored --algos Source Target Boosting SEA-T --set normalise=zscore window=90 patch=15 padding=70 "$@"
z_scored --algos Source --set normalise=zscore jitter=0 "$@"
seabench tables --out "$out" --pack --no-mlflow --against SEA-T

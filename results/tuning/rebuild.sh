#!/usr/bin/env bash
# Resumes from packed/. Set OUT to an empty folder to train everything again. Options are passed on.
set -e
out=${OUT:-$(dirname "$0")}
study() {
    seabench sweep --tune --select target-validation --trials 6 --profile quick --seeds 1 --out "$out/$1" --no-mlflow "${@:2}"
    seabench tables --out "$out/$1" --pack --no-mlflow
}
study cmapss --dataset cmapss --algos paper Boosting "$@"
study cmapss-zscore --dataset cmapss --algos SEA-T --set normalise=zscore "$@"
study dsads --dataset dsads --algos paper Boosting SEA-T "$@"
study ucihar --dataset ucihar --algos all "$@"

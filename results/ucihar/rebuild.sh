#!/usr/bin/env bash
# Resumes from packed/. Set OUT to an empty folder to train everything again. Options are passed on.
set -e
out=${OUT:-$(dirname "$0")}
seabench run --dataset ucihar --profile quick --seeds 1 --algos all --out "$out" --no-mlflow "$@"
seabench run --dataset ucihar --profile quick --seeds 1 --algos Source AdaBN --backbone cnn --out "$out" --no-mlflow "$@"
for without in lambda_clusters=0 linear_vote=false balance=false perturbation=0; do
    seabench run --dataset ucihar --profile quick --seeds 1 --algos SEA-T --set $without --out "$out" --no-mlflow "$@"
done
seabench tables --out "$out" --pack --no-mlflow --against SEA-T

#!/usr/bin/env bash
# Resumes from packed/. Set OUT to an empty folder to train everything again. Options are passed on.
set -e
out=${OUT:-$(dirname "$0")}
three_seeds=(Target Source Coral SEA SEA++)
seabench run --dataset cmapss --profile paper --seeds 3 --algos "${three_seeds[@]}" --out "$out" --no-mlflow "$@"
seabench run --dataset cmapss --profile paper --seeds 1 --algos paper ablations --out "$out" --no-mlflow "$@"
seabench tables --out "$out" --pack --no-mlflow

# The README's picture.
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
seabench tables --out "$out" --algos "${three_seeds[@]}" --to "$scratch" --no-mlflow --quiet
cp "$scratch/figures/methods_cmapss.png" "$out/figures/readme.png"

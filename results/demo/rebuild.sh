#!/usr/bin/env bash
# The tutorial's baselines, on simulated data.
# Resumes from packed/. Set OUT to an empty folder to train everything again. Options are passed on.
set -e
out=${OUT:-$(dirname "$0")}
seabench run --dataset demo-har --profile demo --algos Source Coral DANN SEA++ --out "$out" --no-mlflow "$@"
seabench tables --out "$out" --pack --no-mlflow

#!/usr/bin/env bash
# Resumes from packed/. Set OUT to an empty folder to train everything again. Options are passed on.
set -e
out=${OUT:-$(dirname "$0")}
seabench run --profile adatime --seeds 1 --dataset ucihar --algos Source DDC Coral HoMM DANN MMDA LMMD CDAN CoDATS \
    --out "$out" --no-mlflow "$@"
seabench run --profile adatime --seeds 1 --dataset ucihar --algos DIRT-T AdvSKM SASA --scenarios development \
    --out "$out" --no-mlflow "$@"
seabench run --profile adatime --seeds 1 --dataset wisdm --algos Source DANN MMDA LMMD CoDATS \
    --out "$out" --no-mlflow "$@"
seabench run --profile adatime --seeds 1 --dataset wisdm --algos DDC Coral HoMM CDAN DIRT-T AdvSKM SASA --scenarios development \
    --out "$out" --no-mlflow "$@"
seabench tables --out "$out" --pack --no-mlflow

#!/usr/bin/env bash
# Resumes from packed/. Set OUT to an empty folder to train everything again. Options are passed on.
set -e
out=${OUT:-$(dirname "$0")}
for dataset in ucihar wisdm; do
    seabench run --profile adatime --seeds 1 --dataset $dataset --out "$out" --no-mlflow "$@" \
        --algos Source Target DDC Coral HoMM DANN MMDA LMMD CDAN DIRT-T CoDATS AdvSKM SASA CoTMix Raincoat ACON SEA-T Auto
done
seabench run --profile adatime --seeds 3 --dataset wisdm --algos DANN CoDATS MMDA --out "$out" --no-mlflow "$@"
seabench tables --out "$out" --pack --no-mlflow

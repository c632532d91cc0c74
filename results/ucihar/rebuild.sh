#!/usr/bin/env bash
# Resumes from packed/. Set OUT to an empty folder to train everything again. Options are passed on.
# The stored runs resume only where the data folder holds just these five pairs' ten subjects.
set -e
out=${OUT:-$(dirname "$0")}
five_pairs() {
    seabench run --dataset ucihar --profile quick --seeds 1 --scenarios 2:11 6:23 7:13 9:18 12:16 --out "$out" --no-mlflow "$@"
}
five_pairs --algos Target Source Boosting DDC Coral DANN BNM LMMD SDAT AdvSKM CoDATS CLUDA \
    ACON CDAN CoTMix HoMM MCD MMDA SASA SEA SEA++ SEA-T "$@"
five_pairs --algos Source AdaBN --backbone cnn "$@"
for without in lambda_clusters=0 linear_vote=false balance=false perturbation=0; do
    five_pairs --algos SEA-T --set $without "$@"
done
seabench tables --out "$out" --pack --no-mlflow --against SEA-T

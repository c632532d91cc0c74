#!/usr/bin/env bash
# Resumes from packed/. Set OUT to an empty folder to train everything again.
set -e
here=$(dirname "$0")
out=${OUT:-$here}
measure() {
    python "$here/measure.py" --out "$out/$1" "${@:2}"
}
finish() {
    seabench tables --out "$out/$1" --pack --no-mlflow
    python "$here/summarise.py" "$out/$1" > "$out/$1/summary.md"
}

# What the paper leaves open. Each run names all the settings that were searched, so later defaults do not move it.
protocol() {
    measure paper-protocol --profile paper --dataset cmapss --compile on "${@:2}" --set \
        normalise=minmax01 stride=3 dropout=0 $1
}
weights="lambda_exo=0.01 lambda_sca=0.01 lambda_sfa=0.01"
other_weights="lambda_exo=0.1 lambda_sca=0.03 lambda_sfa=0.003"
for change in "" normalise=minmax "hidden=8 features=16" patch=20 dropout=0.2 dropout=0.4 "$other_weights"; do
    protocol "$weights $change" --algos SEA++ --scenarios 1:3 3:4 --every-epoch
done
for change in "" normalise=minmax dropout=0.2 "$other_weights"; do
    protocol "$weights stride=10 $change" --algos SEA++ --scenarios development
done
protocol "" --algos Source --scenarios development
protocol "dropout=0.2 lambda_coral=0.01" --algos Source Coral --scenarios 1:3 3:4 --every-epoch
finish paper-protocol

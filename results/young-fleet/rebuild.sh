#!/usr/bin/env bash
# Needs $SEABENCH_DATA/cmapss/CMAPSSData.zip. Writes runs.csv here, or in OUT. Options are passed on.
set -e
here=$(dirname "$0") scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
python "$here/make_tables.py" "$SEABENCH_DATA/cmapss/CMAPSSData.zip" "$scratch"
for table in "$scratch"/*.csv; do
    for scaling in auto zscore; do
        seabench run --dataset "$table" --domain-column fleet --label-column rul --group-column engine --time-column cycle \
            --window 30 --scenarios FD001:FD003 --algos Boosting --seeds 1 --set normalise=$scaling \
            --out "$scratch/out" --no-mlflow "$@"
    done
done
cp "$scratch/out/runs.csv" "${OUT:-$here}"

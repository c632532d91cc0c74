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

# Each method at its defaults, beside Source.
check() {
    measure against-source --profile "$1" --dataset "$2" "${@:3}"
}
tuned=(DDC Coral DANN BNM SDAT AdvSKM CoDATS SEA SEA++)
check paper cmapss --algos Source "${tuned[@]}" CtsADA CLUDA --scenarios development
check quick cmapss --algos Source "${tuned[@]}" CtsADA ADARUL ConsDANN --scenarios development
check quick cmapss --algos CLUDA --scenarios 1:3 3:4
check quick dsads --algos Source "${tuned[@]}" LMMD CtsADA SLARDA CLUDA --scenarios 1:3 3:4
check quick ucihar --algos Source "${tuned[@]}" LMMD CtsADA SLARDA CLUDA ACON CDAN CoTMix HoMM MCD MMDA SASA Raincoat DIRT-T \
    --scenarios development
check quick ucihar --backbone cnn --algos Source AdaBN --scenarios development
# What lost to its default: SLARDA at its authors' ratio of rates.
check quick dsads --algos SLARDA --scenarios 1:3 3:4 --set adapt_rate=0.15
check quick ucihar --algos SLARDA --scenarios development --set adapt_rate=0.15
finish against-source

# How long a window should be. The padding keeps the windows' last cycles the same, and so the validation labels.
for shape in "window=60 patch=10 padding=40" "window=90 patch=15 padding=70" "window=120 patch=20 padding=100"; do
    measure windows --profile quick --dataset cmapss --algos SEA-T --scenarios development --set normalise=zscore $shape
done
finish windows

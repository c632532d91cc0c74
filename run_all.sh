#!/usr/bin/env bash
# Sets up .venv, then regenerates one profile's tables, figures and report, or runs the tests.
set -uo pipefail
cd "$(dirname "$0")"

fail() { echo "run_all.sh: $*" >&2; exit 2; }

mode=${1:-demo}
[ $# -eq 0 ] || shift
case $mode in
    demo | quick | paper | test | setup) ;;
    *) fail "unknown profile '$mode'. Usage: ./run_all.sh [demo|quick|paper|test|setup] [options]" ;;
esac

is_new_enough() { "$1" -c 'import sys; sys.exit(sys.version_info < (3, 14))'; }

set_up() {
    local python wanted
    wanted="$PWD $(cat setup.cfg constraints.txt .python-version | cksum)"
    [ -x .venv/bin/python ] && [ "$(cat .venv/installed 2>/dev/null)" = "$wanted" ] && return
    python=python$(cat .python-version)
    "$python" -V >/dev/null 2>&1 || python=python3
    python=${PYTHON:-$python}
    command -v "$python" >/dev/null || fail "$python was not found. Install Python 3.14 or newer, or set PYTHON."
    is_new_enough "$python" || fail "$("$python" -V 2>&1) is too old. Install Python 3.14 or newer, or set PYTHON to one."
    "$python" -c 'import venv, ensurepip' 2>/dev/null ||
        fail "$python has no venv module. On Debian and Ubuntu: apt install python3-venv"
    echo "Installing into .venv, which takes a few minutes the first time."
    # An environment keeps the Python that made it, so one that is too old has to go.
    [ ! -x .venv/bin/python ] || is_new_enough .venv/bin/python || rm -r .venv
    "$python" -m venv .venv || fail "could not create .venv."
    .venv/bin/python -m pip install --quiet --constraint constraints.txt --editable '.[test]' ||
        fail "pip could not install the packages; its reason is above."
    echo "$wanted" >.venv/installed
}

set_up
seabench=(.venv/bin/python -m seabench)
case $mode in
    setup) exit ;;
    test) exec .venv/bin/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal "$@" ;;
    demo) datasets=(demo-rul demo-har) in_tables="--scenarios dev" in_sweeps="--scenarios 1:3 4:2" ;;
    *) datasets=(cmapss opportunity) in_tables="" in_sweeps="" ;;
esac

out=${OUT:-out/$mode}
incomplete=()
for dataset in "${datasets[@]}"; do
    options=(--dataset "$dataset" --profile "$mode" --out "$out" --no-mlflow "$@")
    for task in "run --algos paper Boosting SEA-T ablations $in_tables" "sweep $in_sweeps"; do
        "${seabench[@]}" $task "${options[@]}"
        case $? in
            0) ;;
            1) incomplete+=("$dataset (some runs failed)") ;;
            2) incomplete+=("$dataset (the error is above)") && break ;;
            *) exit 130 ;;
        esac
    done
done
case " $* " in
    *" --dry-run "*) ;;
    *" --no-mlflow "*) "${seabench[@]}" tables --out "$out" --no-mlflow || exit ;;
    *) "${seabench[@]}" tables --out "$out" || exit ;;
esac
[ ${#incomplete[@]} -eq 0 ] || fail "incomplete: ${incomplete[*]}"

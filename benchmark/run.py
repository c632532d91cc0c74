"""`python benchmark/run.py OPTIONS` is `seabench run OPTIONS`."""

import importlib.util
import sys

if __name__ == "__main__":
    if not all(importlib.util.find_spec(name) for name in ("seabench", "torch")):
        print("seabench is not installed here. Run: ./run_all.sh setup && source .venv/bin/activate", file=sys.stderr)
        sys.exit(2)
    from seabench.cli import main

    sys.argv.insert(1, "run")
    sys.exit(main())

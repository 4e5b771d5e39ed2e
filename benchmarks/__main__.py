"""Measure the named parts, or all, into benchmarks/results/, then redraw the tables and plots of the docs.

The public data must be in $TUPLET_DATA. Timings need a quiet machine.
"""

import argparse
import json
import os
import platform
import sys
import time
from datetime import date
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

# Where these are set they slow NumPy, and they are read once, on import.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)

from benchmarks import PARTS, common, docs  # noqa: E402


def machine():
    cpu = Path("/proc/cpuinfo")
    lines = cpu.read_text(encoding="utf-8").splitlines() if cpu.exists() else []
    name = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.processor())
    packages = {name: version(name) for name in ("numpy", "scikit-learn", "numba", "openvino", "torch")}
    return {"cpu": name, "cores": os.cpu_count(), "python": platform.python_version(), **packages}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--slice", action="store_true", help="Run on a little of the data, and only print the result.")
    parser.add_argument("--docs", action="store_true", help="Measure nothing, and redraw from the stored results.")
    arguments = parser.parse_args()
    if strangers := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {strangers.pop()}. Choose from {', '.join(PARTS)}")
    if not (arguments.docs or "TUPLET_DATA" in os.environ):
        parser.error("set TUPLET_DATA to the folder that docs/benchmarks.md describes")
    common.SLICE = arguments.slice
    for name in [] if arguments.docs else arguments.parts or PARTS:
        print(f"Running {name}", file=sys.stderr)
        began = time.perf_counter()
        tables = getattr(import_module(f"benchmarks.{PARTS[name]}"), name)()
        result = {"date": str(date.today()), "machine": machine(), "seconds": round(time.perf_counter() - began)}
        text = json.dumps(result | {"tables": tables}, ensure_ascii=False, allow_nan=False)
        print(text, flush=True)
        if not arguments.slice:
            (docs.RESULTS / f"{name}.json").write_text(text.replace("}, {", "},\n{") + "\n", encoding="utf-8")
    if not arguments.slice:
        docs.redraw()


if __name__ == "__main__":
    main()

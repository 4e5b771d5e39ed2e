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

from benchmarks import PARTS, common, docs, plots  # noqa: E402


def machine():
    cpu = Path("/proc/cpuinfo")
    lines = cpu.read_text(encoding="utf-8").splitlines() if cpu.exists() else []
    name = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.processor())
    packages = {name: version(name) for name in ("numpy", "scikit-learn", "numba", "openvino", "torch")}
    return {"cpu": name, "cores": os.cpu_count(), "python": platform.python_version(), **packages}


def measure(part):
    """The result of a part, as JSON with a row a line."""
    print(f"Running {part}", file=sys.stderr)
    began = time.perf_counter()
    tables = getattr(import_module(f"benchmarks.{PARTS[part]}"), part)()
    seconds = round(time.perf_counter() - began)
    result = {"date": str(date.today()), "machine": machine(), "seconds": seconds, "tables": tables}
    return json.dumps(result, ensure_ascii=False, allow_nan=False).replace("}, {", "},\n{") + "\n"


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--slice", action="store_true", help="Run on a little of the data, and only print the result.")
    parser.add_argument("--docs", action="store_true", help="Measure nothing, and redraw from the stored results.")
    arguments = parser.parse_args()
    for part in arguments.parts:
        if part not in PARTS:
            parser.error(f"there is no part {part}. Choose from {', '.join(PARTS)}")
    if not arguments.docs and "TUPLET_DATA" not in os.environ:
        parser.error("set TUPLET_DATA to the folder that docs/benchmarks.md describes")
    return arguments


def main():
    arguments = parse_arguments()
    common.SLICE = arguments.slice
    if not arguments.docs:
        for part in arguments.parts or PARTS:
            result = measure(part)
            print(result, flush=True)
            if not arguments.slice:
                (docs.RESULTS / f"{part}.json").write_text(result, encoding="utf-8")
    if not arguments.slice:
        tables = docs.stored()
        docs.fill_pages(tables)
        plots.draw_plots(tables)


if __name__ == "__main__":
    main()

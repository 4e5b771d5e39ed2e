"""What the benchmarks share: the data's place, bootstrap intervals, and timing."""

import csv
import gzip
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from tuplet.encoders.privacy import opt_out

opt_out()

SLICE = False  # whether to run on a little of the data, which shows only that the code works
ROOT = Path(__file__).parent.parent

# A child's peak memory starts from its parent's, so a small process stands between.
_MEASURE = """
import resource, subprocess, sys, time
began = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


def size(whole, slice_):
    """The first in a real run, and the second in a slice."""
    return slice_ if SLICE else whole


def data(name):
    return Path(os.environ["TUPLET_DATA"], name).resolve()


def read(name):
    opener = gzip.open if name.endswith(".gz") else open
    with opener(data(name), "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def write_lines(path, rows):
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def write_table(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


@cache
def _resamples(units):
    return np.random.default_rng(0).multinomial(units, np.full(units, 1 / units), 2000)


@dataclass
class Score:
    """A figure in percent, with its value on each of 2,000 resamples. Equal numbers of units get the same resamples."""

    value: float
    resampled: np.ndarray

    @classmethod
    def ratio(cls, numerators, denominators=None):
        """Σ numerators / Σ denominators over units, which are rows. Columns are averaged, and NaN does not count."""
        numerators = np.array(numerators, float).reshape(len(numerators), -1)
        denominators = ~np.isnan(numerators) if denominators is None else np.reshape(denominators, numerators.shape)
        weights = np.vstack([np.ones(len(numerators)), _resamples(len(numerators))])
        values = 100 * (weights @ np.nan_to_num(numerators) / np.maximum(weights @ denominators, 1e-9)).mean(axis=1)
        return cls(values[0], values[1:])

    def __sub__(self, other):
        """The paired difference, for two figures over the same units."""
        return Score(self.value - other.value, self.resampled - other.resampled)

    @property
    def cell(self):
        """The value, and its 95% interval."""
        return [round(float(x), 2) for x in (self.value, *np.percentile(self.resampled, [2.5, 97.5]))]


def cells(scores):
    return {name: score.cell for name, score in scores.items()}


def best_time(function, repeats=3):
    """The shortest of some runs, and the last one's result."""
    times = []
    for _ in range(size(repeats, 1)):
        began = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - began)
    return min(times), result


def python(*arguments):
    """Run Python as its own process. Returns its seconds, and the peak memory in GB of it or a child."""
    command = [sys.executable, "-c", _MEASURE, sys.executable, *map(str, arguments)]
    seconds, peak = subprocess.run(command, stdout=subprocess.PIPE, cwd=ROOT, check=True).stdout.split()
    return float(seconds), int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e9


def tuplet(*arguments):
    return python("-m", "tuplet", *arguments)


def race(work, peer, ours, theirs, check=""):
    """A row of the speed table, from both sides' seconds."""
    return {
        "Work": work,
        "Against": peer,
        "Tuplet, s": ours,
        "Other, s": theirs,
        "Ratio": theirs / ours,
        "Check": check,
    }

"""What the benchmarks share. They run the command as a user would, on the public data in $TUPLET_DATA."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

FLICKR = Path(os.environ["TUPLET_DATA"], "flickr8k").resolve()


def tuplet(*arguments):
    """Run the command. Returns its output, its seconds, and the peak memory in GB of it or a child."""
    began = time.perf_counter()
    with subprocess.Popen([sys.executable, "-m", "tuplet", *map(str, arguments)], stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"tuplet {arguments[0]} failed")
    return output, time.perf_counter() - began, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def report(**figures):
    print(json.dumps({name: round(x, 5) if isinstance(x, float) else x for name, x in figures.items()}), flush=True)

"""Convert a torch network to OpenVINO. It runs as its own process, so torch's memory goes back afterwards."""

import json
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

from tuplet.errors import InputError, TupletError

_REFUSED = 2


def export_apart(builder: str, source: Path, folder: Path) -> None:
    """`export`, in a process of its own."""
    command = [sys.executable, "-P", "-m", __name__]  # -P keeps the user's working folder off the import path
    job = json.dumps([builder, str(source), str(folder)])
    done = subprocess.run(command, input=job, capture_output=True, text=True, errors="replace")
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
        raise InputError(cause) if done.returncode == _REFUSED else TupletError(f"Could not convert {source}: {cause}")


def export(builder: str, source: Path, folder: Path) -> None:
    """`builder` is "module:function", which makes a `Built` from the model in `source`."""
    from tuplet.encoders.graphs import Graph, openvino  # isort: skip, as it turns off usage reporting
    import torch

    built = resolve_name(builder)(source)
    with torch.no_grad():
        model = openvino.convert_model(built.module, example_input=built.example, input=built.shapes)
    Graph(model, built.files, built.table).save(folder)


if __name__ == "__main__":
    builder, source, folder = json.load(sys.stdin)
    try:
        export(builder, Path(source), Path(folder))
    except InputError as error:
        sys.stderr.write(f"\n{error}")
        sys.exit(_REFUSED)

"""Convert a torch network to OpenVINO. It runs as its own process, so torch's memory goes back afterwards."""

import json
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

from tuplet.errors import InputError, TupletError

_REFUSED = 2  # the exit status for an InputError, whose message is the last line of stderr


def export_apart(builder: str, source: Path, folder: Path) -> None:
    """Run `export` in a process of its own, and raise its error here."""
    command = [sys.executable, "-P", "-m", __name__]  # -P keeps the user's working folder off the import path
    job = json.dumps([builder, str(source), str(folder)])
    process = subprocess.run(command, input=job, capture_output=True, text=True, errors="replace")
    if process.returncode == 0:
        return
    _, _, last_line = process.stderr.strip().rpartition("\n")
    cause = last_line or f"exit status {process.returncode}"
    if process.returncode == _REFUSED:
        raise InputError(cause)
    raise TupletError(f"Could not convert {source}: {cause}")


def export(builder: str, source: Path, folder: Path) -> None:
    """Convert the model in `source`, and save it in `folder`.

    `builder` is the "module:function" that makes a `TorchNetwork` from the model's folder.
    """
    from tuplet.encoders.graphs import Graph, openvino  # isort: skip, as it turns off usage reporting
    import torch

    network = resolve_name(builder)(source)
    with torch.no_grad():
        model = openvino.convert_model(network.module, example_input=network.example, input=network.shapes)
    Graph(model, network.files, network.table).save(folder)


def _main() -> None:
    builder, source, folder = json.load(sys.stdin)
    try:
        export(builder, Path(source), Path(folder))
    except InputError as error:
        sys.stderr.write(f"\n{error}")
        sys.exit(_REFUSED)


if __name__ == "__main__":
    _main()

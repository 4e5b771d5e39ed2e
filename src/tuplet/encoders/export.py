"""Convert one network to OpenVINO. It runs as its own process, so torch's memory goes back afterwards."""

import json
import sys
from pathlib import Path
from pkgutil import resolve_name

from tuplet.encoders.privacy import opt_out
from tuplet.errors import InputError

REFUSED = 2


def export(builder: str, arguments: list[object], folder: Path) -> None:
    opt_out()
    import openvino
    import torch

    built = resolve_name(builder)(*arguments)
    with torch.no_grad():
        model = openvino.convert_model(built.module, example_input=built.example, input=built.shapes)
    openvino.save_model(model, folder / "network.xml", compress_to_fp16=True)
    for name, text in built.files.items():
        (folder / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    builder, arguments, folder = json.load(sys.stdin)
    try:
        export(builder, arguments, Path(folder))
    except InputError as error:
        sys.stderr.write(f"\n{error}")
        sys.exit(REFUSED)

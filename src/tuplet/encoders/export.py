"""Convert one network to OpenVINO. It runs as its own process, so torch's memory goes back afterwards."""

import json
import sys
from pathlib import Path
from pkgutil import resolve_name

import numpy as np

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
    if built.table is not None:
        with (folder / "table.npy").open("wb") as file:  # in parts, to spare a second copy
            np.lib.format.write_array_header_1_0(
                file, {"descr": "<f2", "fortran_order": False, "shape": built.table.shape}
            )
            for start in range(0, len(built.table), 4096):
                built.table[start : start + 4096].astype("<f2").tofile(file)


if __name__ == "__main__":
    builder, arguments, folder = json.load(sys.stdin)
    try:
        export(builder, arguments, Path(folder))
    except InputError as error:
        sys.stderr.write(f"\n{error}")
        sys.exit(REFUSED)

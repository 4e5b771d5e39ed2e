"""What a user would write to encode a folder with OpenVINO: a converted model, and transformers' own loader.

`export SOURCE MODEL` converts it once. `run SOURCE MODEL FOLDER OUTPUT` prints its seconds, less its start-up.
"""

import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image

from tuplet.encoders.devices import openvino_settings
from tuplet.encoders.graphs import openvino

BATCH = 4


def export(source, target):
    import torch
    from transformers import AutoModel

    class Tower(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = AutoModel.from_pretrained(source).vision_model

        def forward(self, pixels):
            return self.model(pixel_values=pixels).pooler_output

    with torch.no_grad():
        model = openvino.convert_model(
            Tower().eval(), example_input=torch.zeros(2, 3, 224, 224), input=[-1, 3, 224, 224]
        )
    openvino.save_model(model, target)


def run(source, target, folder, output):
    """Photos are loaded while earlier batches run, on as many streams as OpenVINO advises."""
    from transformers.models.auto.image_processing_auto import AutoImageProcessor

    processor = AutoImageProcessor.from_pretrained(source)
    queue = openvino.AsyncInferQueue(openvino.compile_model(target, "CPU", openvino_settings()))
    began = time.perf_counter()
    paths = sorted(Path(folder).iterdir())
    found = {}
    queue.set_callback(lambda request, start: found.update({start: request.get_output_tensor().data.copy()}))
    for start in range(0, len(paths), BATCH):
        photos = [Image.open(path).convert("RGB") for path in paths[start : start + BATCH]]
        queue.start_async([processor(photos, return_tensors="np")["pixel_values"]], start)
    queue.wait_all()
    np.save(output, np.vstack([found[start] for start in sorted(found)]))
    print(time.perf_counter() - began)


if __name__ == "__main__":
    {"export": export, "run": run}[sys.argv[1]](*sys.argv[2:])

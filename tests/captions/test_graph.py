import numpy as np
import pytest

from tuplet.encoders.pretrained import MINILM
from tuplet.io.model_file import BUILT_IN, read_model
from tuplet.progress import SILENT

pytestmark = pytest.mark.heavy


def test_the_graph_is_the_network_that_torch_trains():
    import torch

    from tuplet.captions.graph import tagger_graph
    from tuplet.captions.network import load_tagger
    from tuplet.encoders.graphs import openvino

    model = read_model(BUILT_IN / "extractor.safetensors")
    layers = model.metadata["layers"]
    graph = tagger_graph(model.arrays, layers, SILENT).model
    compiled = openvino.compile_model(graph, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    tagger = load_tagger(MINILM.folder(), layers, model.arrays)
    random = np.random.default_rng(0)
    for shape in ((1, 3), (3, 40)):
        ids, shapes = random.integers(1000, 5000, shape), random.integers(5, size=shape)
        with torch.no_grad():
            expected = tagger(torch.from_numpy(ids), torch.from_numpy(shapes))
        for ours, theirs in zip(compiled([ids, shapes]).to_tuple(), expected, strict=True):
            np.testing.assert_allclose(ours, theirs.numpy(), atol=1e-3)

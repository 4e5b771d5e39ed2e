"""The two towers of any CLIP-family model in torch, each with the preprocessing that it was trained with."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from tokenizers import Tokenizer
from transformers import AutoTokenizer
from transformers.models.auto.image_processing_auto import AutoImageProcessor

from tuplet.encoders.geometry import Geometry
from tuplet.encoders.networks import Built, load_pretrained
from tuplet.errors import InputError


def _load(folder: Path) -> Any:
    model = load_pretrained(folder)
    if not (hasattr(model, "get_image_features") and hasattr(model, "get_text_features")):
        raise InputError(
            f"The encoder is a {type(model).__name__}. Use a CLIP-family model, with a photo and a text tower."
        )
    return model


class _PhotoTower(torch.nn.Module):
    """From bytes of shape (b, height, width, 3) to vectors."""

    scale: torch.Tensor
    shift: torch.Tensor

    def __init__(self, model: Any, processor: Any) -> None:
        super().__init__()
        self.model = model
        mean, deviation = (processor.image_mean, processor.image_std) if processor.do_normalize else (0.0, 1.0)
        mean, deviation = (torch.tensor(value).reshape(-1, 1, 1) for value in (mean, deviation))
        self.register_buffer("scale", (processor.rescale_factor if processor.do_rescale else 1.0) / deviation)
        self.register_buffer("shift", mean / deviation)

    def normalise(self, pixels: torch.Tensor) -> torch.Tensor:
        return pixels.permute(0, 3, 1, 2).float() * self.scale - self.shift

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor]:
        return (self.model.get_image_features(pixel_values=self.normalise(pixels)).pooler_output,)


def photo_tower(folder: Path) -> Built:
    model = _load(folder)
    processor = AutoImageProcessor.from_pretrained(folder, backend="pil", trust_remote_code=False)
    tower = _PhotoTower(model, processor).eval()
    settings = processor.to_dict()
    size, crop = settings.get("size") or {}, settings["crop_size"] if settings.get("do_center_crop") else None
    unsupported = InputError(
        f"Tuplet cannot match the preprocessing of {type(processor).__name__}. Use a model of one fixed input size."
    )
    if not ("height" in size or ("shortest_edge" in size and crop)):
        raise unsupported
    final = crop or size
    resize = size.get("shortest_edge") or [size["width"], size["height"]]
    geometry = Geometry(resize, [final["width"], final["height"]], int(settings["resample"]))

    # Ours runs without torch or transformers. Prove on a photo of noise that it is the same.
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (301, 417, 3), dtype=np.uint8))
    pixels = torch.from_numpy(np.stack([geometry.fit(noise)] * 2))
    theirs, ours = processor(images=[noise] * 2, return_tensors="pt")["pixel_values"], tower.normalise(pixels)
    if theirs.shape != ours.shape or not torch.allclose(theirs, ours, atol=1e-3):
        raise unsupported
    return Built(tower, (pixels,), [[-1, *pixels.shape[1:]]], {"geometry.json": json.dumps(asdict(geometry))})


class _LookedUp(torch.nn.Module):
    """Stands in for the token embedding, which is most of a multilingual tower's weights."""

    rows: torch.Tensor

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.rows


class _TextTower(torch.nn.Module):
    """To vectors, from token ids and their mask, stacked as (b, 2, length), and those ids' rows of `table`."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model, self.looked_up = model, _LookedUp()
        embeddings = [pair for pair in model.text_model.named_modules() if isinstance(pair[1], torch.nn.Embedding)]
        name, embedding = next(pair for pair in embeddings if pair[0].endswith(("token_embedding", "word_embeddings")))
        self.table = embedding.weight.detach().numpy()
        model.text_model.set_submodule(name, self.looked_up)

    def forward(self, tokens: torch.Tensor, rows: torch.Tensor) -> tuple[torch.Tensor]:
        self.looked_up.rows = rows
        # SigLIP was trained on padded text with no mask, and reads its vector at the last pad.
        mask = None if self.model.config.model_type.startswith("siglip") else tokens[:, 1]
        return (self.model.get_text_features(input_ids=tokens[:, 0], attention_mask=mask).pooler_output,)


def text_tower(folder: Path) -> Built:
    model = _load(folder)
    if (file := Path(folder, "tokenizer.json")).is_file():
        tokenizer = Tokenizer.from_file(str(file))
        pad = json.loads(Path(folder, "tokenizer_config.json").read_bytes()).get("pad_token")
    else:
        loaded = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        tokenizer, pad = loaded.backend_tokenizer, loaded.pad_token
    pad = pad["content"] if isinstance(pad, dict) else pad
    length = min(model.config.text_config.max_position_embeddings, 77)
    tokenizer.enable_truncation(length)
    tokenizer.enable_padding(length=length, pad_id=tokenizer.token_to_id(pad) if pad else 0)
    example = torch.tensor([[text.ids, text.attention_mask] for text in tokenizer.encode_batch(["a dog", "a"])])
    tower = _TextTower(model).eval()
    rows = torch.from_numpy(tower.table[example[:, 0].numpy()])
    shapes = [[-1, *tensor.shape[1:]] for tensor in (example, rows)]
    return Built(tower, (example, rows), shapes, {"tokenizer.json": tokenizer.to_str()}, tower.table)

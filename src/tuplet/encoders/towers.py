"""The two towers of any CLIP-family model in torch, each with the preprocessing that it was trained with."""

import json
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from tokenizers import Tokenizer
from transformers import AutoTokenizer, BaseImageProcessor, PreTrainedModel
from transformers.models.auto.image_processing_auto import AutoImageProcessor

from tuplet.encoders.geometry import Geometry
from tuplet.encoders.networks import TorchNetwork, load_pretrained
from tuplet.errors import InputError

_MAX_TOKENS = 77  # as in CLIP. A prompt is far shorter.


def photo_tower(folder: Path) -> TorchNetwork:
    """The photo tower of the model in `folder`.

    Tuplet prepares photos without torch or transformers, by a `Geometry`. A model is refused unless that gives, on a
    picture of noise, what the model's own processor does.
    """
    model = _load(folder)
    processor = AutoImageProcessor.from_pretrained(folder, backend="pil", trust_remote_code=False)
    tower = _PhotoTower(model, processor).eval()
    geometry = _geometry(processor)

    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (301, 417, 3), dtype=np.uint8))
    pixels = torch.from_numpy(np.stack([geometry.fit(noise)] * 2))
    ours = tower.normalise(pixels)
    theirs = processor(images=[noise] * 2, return_tensors="pt")["pixel_values"]
    if theirs.shape != ours.shape or not torch.allclose(theirs, ours, atol=1e-3):
        raise _unmatched_error(processor)
    return TorchNetwork(tower, (pixels,), [_for_any_batch(pixels)], {"geometry.json": geometry.to_json()})


def text_tower(folder: Path) -> TorchNetwork:
    """The text tower of the model in `folder`, with a tokenizer that gives every text the same length."""
    model = _load(folder)
    length = min(model.config.text_config.max_position_embeddings, _MAX_TOKENS)
    tokenizer, pad_token = _tokenizer(folder)
    tokenizer.enable_truncation(length)
    tokenizer.enable_padding(length=length, pad_id=tokenizer.token_to_id(pad_token) if pad_token else 0)
    tower = _TextTower(model).eval()

    texts = tokenizer.encode_batch(["a dog", "a"])
    tokens = torch.tensor([[text.ids, text.attention_mask] for text in texts])
    rows = torch.from_numpy(tower.table[tokens[:, 0].numpy()])
    shapes = [_for_any_batch(tokens), _for_any_batch(rows)]
    return TorchNetwork(tower, (tokens, rows), shapes, {"tokenizer.json": tokenizer.to_str()}, tower.table)


class _PhotoTower(torch.nn.Module):
    """Takes pixels, as bytes of shape (batch, height, width, 3), and gives vectors."""

    scale: torch.Tensor
    shift: torch.Tensor

    def __init__(self, model: PreTrainedModel, processor: BaseImageProcessor) -> None:
        super().__init__()
        self.model = model
        factor = processor.rescale_factor if processor.do_rescale else 1.0
        mean = _per_channel(processor.image_mean if processor.do_normalize else 0.0)
        deviation = _per_channel(processor.image_std if processor.do_normalize else 1.0)
        self.register_buffer("scale", factor / deviation)
        self.register_buffer("shift", mean / deviation)

    def normalise(self, pixels: torch.Tensor) -> torch.Tensor:
        """(factor × pixel − mean) / deviation, of shape (batch, 3, height, width)."""
        return pixels.permute(0, 3, 1, 2).float() * self.scale - self.shift

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor]:
        return (self.model.get_image_features(pixel_values=self.normalise(pixels)).pooler_output,)


class _TextTower(torch.nn.Module):
    """Takes token ids and their mask, stacked as (batch, 2, length), and those ids' rows of `table`, and gives vectors.

    The token embedding is most of a multilingual tower's weights. So it is taken out of the network, as `table`.
    """

    def __init__(self, model: PreTrainedModel) -> None:
        super().__init__()
        self.model = model
        self.looked_up = _LookedUp()
        name, embedding = _token_embedding(model.text_model)
        self.table = embedding.weight.detach().numpy()
        model.text_model.set_submodule(name, self.looked_up)

    def forward(self, tokens: torch.Tensor, rows: torch.Tensor) -> tuple[torch.Tensor]:
        self.looked_up.rows = rows
        # SigLIP was trained on padded text with no mask, and reads its vector at the last pad.
        mask = None if self.model.config.model_type.startswith("siglip") else tokens[:, 1]
        return (self.model.get_text_features(input_ids=tokens[:, 0], attention_mask=mask).pooler_output,)


class _LookedUp(torch.nn.Module):
    """Stands in for the token embedding, and gives the rows that the caller has looked up."""

    rows: torch.Tensor

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.rows


def _load(folder: Path) -> PreTrainedModel:
    model = load_pretrained(folder)
    if not (hasattr(model, "get_image_features") and hasattr(model, "get_text_features")):
        raise InputError(
            f"The encoder is a {type(model).__name__}. Use a CLIP-family model, with a photo and a text tower."
        )
    return model


def _geometry(processor: BaseImageProcessor) -> Geometry:
    """The processor's resize and crop, which must end in one size for all photos."""
    settings = processor.to_dict()
    size = settings.get("size") or {}
    crop = settings["crop_size"] if settings.get("do_center_crop") else None
    has_fixed_size = "height" in size or ("shortest_edge" in size and crop)
    if not has_fixed_size:
        raise _unmatched_error(processor)
    resize = size.get("shortest_edge") or [size["width"], size["height"]]
    final_size = crop or size
    return Geometry(resize, [final_size["width"], final_size["height"]], int(settings["resample"]))


def _unmatched_error(processor: BaseImageProcessor) -> InputError:
    return InputError(
        f"Tuplet cannot match the preprocessing of {type(processor).__name__}. Use a model of one fixed input size."
    )


def _tokenizer(folder: Path) -> tuple[Tokenizer, str | None]:
    """The model's tokenizer, and its token for padding."""
    file = Path(folder, "tokenizer.json")
    if not file.is_file():  # transformers converts the older formats
        converted = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        return converted.backend_tokenizer, converted.pad_token
    settings = json.loads(Path(folder, "tokenizer_config.json").read_bytes())
    pad_token = settings.get("pad_token")
    if isinstance(pad_token, dict):
        pad_token = pad_token["content"]
    return Tokenizer.from_file(str(file)), pad_token


def _token_embedding(text_model: torch.nn.Module) -> tuple[str, torch.nn.Embedding]:
    for name, module in text_model.named_modules():
        if isinstance(module, torch.nn.Embedding) and name.endswith(("token_embedding", "word_embeddings")):
            return name, module
    raise InputError(f"Tuplet finds no token embedding in {type(text_model).__name__}. Use a CLIP-family model.")


def _per_channel(values: float | list[float]) -> torch.Tensor:
    return torch.tensor(values).reshape(-1, 1, 1)


def _for_any_batch(example: torch.Tensor) -> list[int]:
    """The example's shape, with −1 for the size of the batch."""
    return [-1, *example.shape[1:]]

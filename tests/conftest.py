"""Tiny random encoders, a small archive of coloured photos, and a private cache."""

import csv
import os
import shutil
import subprocess
import sys
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from tuplet.cli.main import main

SCENES = {
    "dog": ((220, 60, 40), "A dog runs on the beach"),
    "cat": ((40, 60, 220), "A cat sleeps on a sofa"),
    "man": ((40, 200, 60), "A man is walking in the forest"),
}

collect_ignore = [] if find_spec("matplotlib") else ["test_benchmarks.py"]  # it imports the dev extra


def pytest_collection_modifyitems(items):
    for item in items:
        if {"clip", "siglip", "data", "browser", "samples"} & set(item.fixturenames):
            item.add_marker(pytest.mark.heavy)


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TUPLET_CACHE", str(folder := tmp_path_factory.mktemp("cache")))
        (folder / "networks").mkdir()
        patch.setenv("OPENVINO_TELEMETRY_OPTOUT", "1")
        yield folder


@pytest.fixture(scope="session")
def data():
    if "TUPLET_DATA" not in os.environ:
        pytest.skip("TUPLET_DATA is not set")
    return Path(os.environ["TUPLET_DATA"]).resolve()


def tiny_encoder(folder, family):
    import torch
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers

    words = ["<pad>", "<unk>", *"dog cat man running sleeping walking beach sofa forest".split()]
    tokenizer = Tokenizer(models.WordLevel({word: number for number, word in enumerate(words)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>").save_pretrained(folder)
    size = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    towers = {
        "text_config": size | {"vocab_size": len(words), "max_position_embeddings": 12, "eos_token_id": 2},
        "vision_config": size | {"image_size": 32, "patch_size": 8},
    }
    torch.manual_seed(0)
    if family == "clip":
        model = transformers.CLIPModel(transformers.CLIPConfig(**towers, projection_dim=24))
        processor = transformers.CLIPImageProcessorPil(size={"shortest_edge": 36}, crop_size=32)
    else:
        model = transformers.SiglipModel(transformers.SiglipConfig(**towers))
        processor = transformers.SiglipImageProcessorPil(size={"height": 32, "width": 32})
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    return tiny_encoder(tmp_path_factory.mktemp("clip"), "clip")


@pytest.fixture(scope="session")
def siglip(tmp_path_factory):
    return tiny_encoder(tmp_path_factory.mktemp("siglip"), "siglip")


@pytest.fixture(scope="session")
def paint():
    """Writes photos of one scene's colour, each unlike any other."""
    random = np.random.default_rng(0)

    def paint(folder, scene="dog", count=1):
        folder.mkdir(parents=True, exist_ok=True)
        paths = [folder / f"{scene}{number}.jpg" for number in range(count)]
        for path in paths:
            pixels = random.normal(SCENES[scene][0], 40, (6, 8, 3)).clip(0, 255).astype(np.uint8)
            Image.fromarray(pixels).resize((80, 60)).save(path, quality=95)
        return paths

    return paint


@pytest.fixture(scope="session")
def archive(tmp_path_factory, paint):
    """photos/ and captions.csv, with 15 photos of each scene."""
    folder = tmp_path_factory.mktemp("archive")
    with (folder / "captions.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["image", "caption"])
        for scene, (_, caption) in SCENES.items():
            paths = paint(folder / "photos", scene, 15)
            writer.writerows((path.name, f"{caption}, {1990 + year}.") for year, path in enumerate(paths))
    return folder


@pytest.fixture(scope="session")
def model(archive, clip):
    from tuplet import Annotator

    Annotator().fit(archive / "photos", archive / "captions.csv", encoder=clip).save(archive / "model.safetensors")
    return archive / "model.safetensors"


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """Real photos, and a scanned page: those that come with scikit-image."""
    folder = tmp_path_factory.mktemp("samples")
    for name in ("astronaut.png", "camera.png", "chelsea.png", "coffee.png", "page.png"):
        (folder / name).write_bytes((files("skimage") / "data" / name).read_bytes())
    return folder


@pytest.fixture(scope="session")
def save():
    """Writes a photo in the format of a suffix. pi-heif only reads, so its sibling writes HEIC."""

    def save(photo, path, **settings):
        image = photo if isinstance(photo, Image.Image) else Image.open(photo)
        if path.suffix == ".heic":
            import pillow_heif

            pillow_heif.from_pillow(image).save(path, **settings)
        else:
            image.save(path, **settings)
        return path

    return save


@pytest.fixture
def random_model():
    """A photo model with random weights, in which a label's weights follow its text vector, and nine photos."""
    from tuplet.core.potentials import Potentials
    from tuplet.photos.fields import Field
    from tuplet.photos.model import Doubt, PhotoModel

    random, fields = np.random.default_rng(0), {}
    for name, words in {"predicate": "run jog sit", "actor": "dog man kid child", "locative": "beach park"}.items():
        classes = ["", *words.split()]
        text = np.vstack([np.zeros(8), np.linalg.qr(random.normal(size=(8, len(classes) - 1)))[0].T])
        fields[name] = Field(name, classes, classes, text, 0.5, (1, 2), {})
    weights = [fields[name].text.T for name in ("locative", "predicate", "actor")]
    biases, tables = (
        [random.normal(size=w.shape[1]) for w in weights],
        [random.normal(size=s) for s in [(3, 4), (4, 5)]],
    )
    doubt = Doubt(np.ones((1, 8)), np.ones((1, 8)), np.inf)
    model = PhotoModel(None, fields, Potentials(weights, biases, tables), np.zeros(8), np.zeros((0, 8)), doubt, {})
    return model, random.normal(size=(9, 8))


@pytest.fixture(scope="session")
def python():
    """Runs code in a new interpreter, and returns what it prints."""

    def python(code, *arguments, env=None):
        command = [sys.executable, "-c", code, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, env=env, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return python


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs the command in a scratch folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.stderr
        return result

    return run


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_page(browser):
    """Opens an address. Afterwards no page has had an error, asked another site, or taken a user's <b> for markup."""
    context, problems = browser.new_context(viewport={"width": 1200, "height": 800}), []
    context.set_default_timeout(30_000)
    local = ("file:", "data:", "blob:", "http://127.0.0.1:")
    context.on("request", lambda sent: sent.url.startswith(local) or problems.append(sent.url))

    def open_page(address):
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.goto(address)
        return page

    yield open_page
    for page in context.pages:
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert [frame.locator("b").count() for frame in page.frames] == [0] * len(page.frames)
    context.close()
    assert not problems


@pytest.fixture(scope="session")
def press():
    def press(page, *keys):
        for key in keys:
            page.keyboard.press(key)

    return press


@pytest.fixture(scope="session")
def crop(samples):
    """Writes different crops of a real photo."""

    def crop(folder, name, count):
        folder.mkdir(parents=True, exist_ok=True)
        photo = Image.open(samples / f"{name}.png")
        for number in range(count):
            photo.crop((8 * number, 0, photo.width - 40 + 8 * number, photo.height)).save(
                folder / f"{name}{number}.jpg"
            )

    return crop

import os
import pickle
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from tuplet import Annotator
from tuplet.encoders import devices
from tuplet.encoders.pretrained import SIGLIP, Pretrained
from tuplet.encoders.store import VectorStore
from tuplet.errors import InputError
from tuplet.photos import encoder as photo_encoder
from tuplet.photos.encoder import PhotoEncoder
from tuplet.photos.files import decoding
from tuplet.progress import Progress


def encode(folder, paths):
    return np.array([photo.vector for photo in PhotoEncoder(Pretrained.find(folder)).encode(paths)], dtype=float)


@pytest.fixture
def decoded(monkeypatch):
    """The photos that get decoded."""
    paths = []
    read_photo = decoding.read_photo

    def recording(path, geometry):
        paths.append(path)
        return read_photo(path, geometry)

    monkeypatch.setattr(decoding, "read_photo", recording)
    return paths


@pytest.mark.parametrize("backend", ["openvino", "torch"])
@pytest.mark.parametrize("family", ["clip", "siglip"])
@pytest.mark.heavy
def test_vectors_match_transformers(family, backend, request, paint, tmp_path, monkeypatch):
    import torch
    from transformers import AutoModel, AutoTokenizer
    from transformers.models.auto.image_processing_auto import AutoImageProcessor

    folder = request.getfixturevalue(family)
    if backend == "torch":  # the GPU's code, on the CPU
        monkeypatch.setattr(devices, "gpu", lambda device: "cpu")
    paths = paint(tmp_path, "dog", 3) + paint(tmp_path, "cat", 3)
    texts = [f"A DOG on the Beach {backend}", f"sleeping cat {backend} " * 30]
    model = AutoModel.from_pretrained(folder)
    pixels = AutoImageProcessor.from_pretrained(folder)([Image.open(path) for path in paths], return_tensors="pt")
    tokens = AutoTokenizer.from_pretrained(folder)(
        [text.lower() for text in texts], padding="max_length", max_length=12, truncation=True, return_tensors="pt"
    )
    mask = tokens["attention_mask"] if family == "clip" else None
    with torch.no_grad():
        expected = model.get_image_features(**pixels), model.get_text_features(tokens["input_ids"], mask)
    found = encode(folder, paths), PhotoEncoder(Pretrained.find(folder)).encode_text(texts)
    for ours, theirs in zip(found, expected, strict=True):
        cosines = ours @ torch.nn.functional.normalize(theirs.pooler_output).numpy().T
        assert cosines.diagonal().min() > 0.999
        assert cosines[0, -1] < 0.99


@pytest.mark.heavy
def test_the_default_towers_match_transformers(samples, monkeypatch):
    import torch
    from transformers import AutoModel, AutoProcessor

    paths, texts = sorted(samples.iterdir()), ["A photo of a Zebra.", "über " * 80]
    model, processor = AutoModel.from_pretrained(SIGLIP.folder()), AutoProcessor.from_pretrained(SIGLIP.folder())
    pixels = processor(images=[Image.open(path).convert("RGB") for path in paths], return_tensors="pt")
    tokens = processor.tokenizer([text.lower() for text in texts], padding="max_length", max_length=64, truncation=True)
    with torch.no_grad():
        outputs = model.get_image_features(**pixels), model.get_text_features(torch.tensor(tokens["input_ids"]))
    of_photos, of_texts = (torch.nn.functional.normalize(output.pooler_output).numpy() for output in outputs)

    exact, fast = PhotoEncoder(SIGLIP, "cpu", exact=True), PhotoEncoder(SIGLIP, "cpu")
    assert (exact.encode_text(texts) * of_texts).sum(axis=1).min() > 0.999
    found = [np.array([photo.vector for photo in encoder.encode(paths)], dtype=float) for encoder in (fast, exact)]
    assert (found[0] * of_photos).sum(axis=1).min() > 0.985
    assert (found[1] * of_photos).sum(axis=1).min() > 0.999  # and so it did not come from the other's store
    assert (found[0] != found[1]).any() == fast.int8


@pytest.mark.parametrize(
    ("features", "cap", "expected"),
    [
        ({"avx2"}, "", False),
        ({"avx2", "avxvnni"}, "", True),
        ({"avx512vnni"}, "", True),
        ({"avx512vnni", "avxvnni"}, "avx2", False),
        ({"avx512vnni"}, "AVX2_VNNI", False),
        ({"dotprod"}, "", False),
    ],
)
def test_int8_is_only_for_cpus_with_vnni(monkeypatch, features, cap, expected):
    monkeypatch.setattr(devices, "_cpu_features", lambda: features)
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", cap)
    assert PhotoEncoder(SIGLIP, "cpu").int8 == expected
    assert not PhotoEncoder(SIGLIP, "cuda").int8
    assert not pickle.loads(pickle.dumps(PhotoEncoder(SIGLIP, "cpu", exact=True))).int8


def test_a_cap_on_the_instruction_set_is_obeyed(model, paint, python, tmp_path):
    code = "import sys, tuplet; print(len(tuplet.Annotator(sys.argv[1]).annotate(sys.argv[2])))"
    assert python(code, model, *paint(tmp_path), env=os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}) == "1\n"


def test_a_second_run_reads_no_file(clip, paint, tmp_path, decoded, monkeypatch):
    paths = paint(tmp_path, count=6)
    first = encode(clip, paths)
    assert len(decoded) == 6
    monkeypatch.setattr("hashlib.file_digest", lambda *_: pytest.fail("a file was read"))
    monkeypatch.setattr(photo_encoder, "OpenVinoRunner", lambda *_: pytest.fail("the network was loaded"))
    assert_array_equal(encode(clip, paths), first)


def test_a_moved_photo_is_known_and_an_edited_one_is_not(clip, siglip, paint, tmp_path, decoded):
    red, blue = tmp_path / "red.bmp", tmp_path / "blue.bmp"
    Image.new("RGB", (40, 40), "red").save(red)
    Image.new("RGB", (40, 40), "blue").save(blue)
    before = encode(clip, [red, blue])
    assert_array_equal(encode(clip, [shutil.copy(red, tmp_path / "copy.bmp")])[0], before[0])
    assert len(decoded) == 2
    status = red.stat()
    red.write_bytes(blue.read_bytes())  # the same size, and then the same time
    os.utime(red, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert_array_equal(encode(clip, [red])[0], before[1])
    assert encode(siglip, [red]).shape == (1, 32)


def test_pixels_are_stored_by_their_content(clip):
    encoder = PhotoEncoder(Pretrained.find(clip))
    one, other = np.random.default_rng(1).integers(0, 256, (2, 32, 32, 3), dtype=np.uint8)
    (first,) = encoder.encode([one])
    again, different = encoder.encode([one.copy(), other])
    assert [photo.is_new for photo in (first, again, different)] == [True, False, True]
    assert_array_equal(again.vector, first.vector)
    assert (different.vector != first.vector).any()


def test_an_interrupted_run_keeps_its_work(clip, paint, tmp_path, decoded):
    paths = paint(tmp_path, count=200)
    results = PhotoEncoder(Pretrained.find(clip)).encode(paths)
    finished = [next(results).path for _ in range(10)]
    with pytest.raises(KeyboardInterrupt):
        results.throw(KeyboardInterrupt)
    decoded.clear()
    assert len(encode(clip, paths)) == 200
    assert decoded
    assert not set(decoded) & set(finished)


@pytest.mark.parametrize("column", ["vectors.vector", "vectors.digest", "files.digest", "files.stamp"])
def test_a_damaged_row_is_made_again(clip, cache, paint, tmp_path, column):
    table, name = column.split(".")
    expected = encode(clip, paths := paint(tmp_path, count=2))
    digest = VectorStore().digest(paths[0])
    for damage in (lambda old: bytes([old[0] ^ 1]) + old[1:], lambda old: b"\xff" * len(old), lambda _: 7):
        with closing(sqlite3.connect(cache / "vectors.sqlite")) as database, database:
            database.create_function("damage", 1, damage)
            changed = database.execute(f"UPDATE {table} SET {name} = damage({name}) WHERE digest = ?", [digest])
            assert changed.rowcount == 1
        np.testing.assert_allclose(encode(clip, paths), expected, atol=0.01)


def test_a_damaged_network_is_converted_again(siglip, cache, paint, tmp_path):
    (first,) = paint(tmp_path)
    expected = encode(siglip, [first])
    networks = (cache / "networks").glob("*/geometry.json")
    (folder,) = [file.parent for file in networks if '"resize": [32' in file.read_text(encoding="utf-8")]
    with (folder / "network.bin").open("r+b") as weights:
        weights.seek(1000)
        weights.write(bytes(10_000))
    (second := tmp_path / "same pixels.jpg").write_bytes(first.read_bytes() + b"\0")
    assert_array_equal(encode(siglip, [second]), expected)


@pytest.mark.heavy
def test_a_model_with_no_photo_tower_is_refused(tmp_path, paint):
    from transformers import BertConfig, BertModel

    BertModel(BertConfig(vocab_size=9, hidden_size=12, num_hidden_layers=1)).save_pretrained(tmp_path / "bert")
    with pytest.raises(InputError, match="CLIP-family"):
        encode(tmp_path / "bert", paint(tmp_path))


@pytest.mark.heavy
def test_a_model_keeps_to_the_path_that_it_was_fitted_to(samples, tmp_path):
    built_in, rows = Annotator(device="cpu"), [{"image": "chelsea.png", "actor": "cat"}]
    assert built_in.encoder.int8 == devices.gains_by_int8("cpu")
    assert not Annotator(Path(__file__).parents[1] / "format1/annotator.safetensors").encoder.int8
    for exact in (False, True):
        Annotator(device="cpu", exact=exact).fit(samples, [], tuples=rows).save(tmp_path / "model")
        assert Annotator(tmp_path / "model", device="cpu").encoder.int8 == (built_in.encoder.int8 and not exact)


def test_cached_photos_are_not_said_to_be_encoded(model, paint, tmp_path):
    paint(tmp_path, count=2)
    for expected in ("Encoding photos", "Reading the cache"):
        stages, progress = set(), Progress()
        progress.update = lambda stage, *_, stages=stages: stages.add(stage)
        Annotator(model, progress=progress).annotate(tmp_path)
        assert stages == {"Opening photos", expected}

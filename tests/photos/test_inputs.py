"""Images in memory go wherever paths do, and give what their files give."""

import json
import pickle
import weakref
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence

from tuplet import Annotator
from tuplet.errors import InputError
from tuplet.photos.files import opening
from tuplet.photos.sidecars import Sidecars
from tuplet.progress import Progress


@pytest.fixture
def annotator(model):
    return Annotator(model)


@pytest.fixture
def cat(paint, tmp_path):
    return np.array(Image.open(*paint(tmp_path, "cat")))


@pytest.fixture
def dog(paint, tmp_path):
    return np.array(Image.open(*paint(tmp_path, "dog")))


def actors(results):
    return [result["tuples"][0]["labels"]["actor"] for result in results]


def names(results):
    return [result["image"] for result in results]


def page_items(results):
    return list(results.layout.page.context(results, Path("page.html"))["items"])


def test_an_image_gives_the_result_of_its_file(annotator, paint, tmp_path):
    (path,) = paint(tmp_path, "cat")
    (from_file,) = annotator.annotate(path)
    with Image.open(path) as image:
        for photo in (image, np.asarray(image)):
            (result,) = annotator.annotate(photo)
            assert result == from_file | {"image": "<image 0>", "key": 0}
            assert json.loads(json.dumps(result)) == result


def test_each_kind_of_collection(annotator, cat, dog):
    for photos in ([cat, Image.fromarray(dog)], np.stack([cat, dog]), iter([cat, dog])):
        results = annotator.annotate(photos)
        assert actors(results) == ["cat", "dog"]
        assert names(results) == ["<image 0>", "<image 1>"]
    results = annotator.annotate({"Tom": cat, np.int64(7): dog})
    assert names(results) == ["<image Tom>", "<image 7>"]
    assert json.dumps([result["key"] for result in results]) == '["Tom", 7]'


@pytest.mark.parametrize("collection", [list, iter])
def test_paths_and_images_mix_in_order(annotator, cat, paint, tmp_path, monkeypatch, collection):
    monkeypatch.chdir(tmp_path)
    paint(Path("men"), "man", 2)
    results = annotator.annotate(collection(["men/man1.jpg", cat, Path("men"), cat]))
    assert names(results) == ["men/man1.jpg", "<image 1>", "men/man0.jpg", "<image 3>"]
    assert actors(results) == ["man", "cat", "man", "cat"]


def test_an_array_of_paths_is_no_image(annotator, paint, tmp_path):
    paths = [path.as_posix() for path in paint(tmp_path, "cat", 2)]
    assert names(annotator.annotate(np.array(paths))) == paths


def test_an_edited_image_is_not_taken_for_its_file(annotator, paint, dog, tmp_path):
    (path,) = paint(tmp_path, "cat")
    assert actors(annotator.annotate(path)) == ["cat"]
    with Image.open(path) as image:
        image.paste(Image.fromarray(dog))
        assert actors(annotator.annotate([image, path])) == ["dog", "cat"]


def test_a_generator_may_reuse_its_image(annotator, cat, dog, tmp_path):
    def frames():
        buffer = np.empty_like(cat)
        for frame in (cat, dog, cat):
            buffer[:] = frame
            yield buffer

    assert actors(annotator.annotate(frames())) == ["cat", "dog", "cat"]
    Image.fromarray(cat).save(tmp_path / "pages.tif", save_all=True, append_images=[Image.fromarray(dog)])
    with Image.open(tmp_path / "pages.tif") as pages:
        assert actors(annotator.annotate(ImageSequence.Iterator(pages))) == ["cat", "dog"]


def test_stream_holds_no_generator_at_full_size(annotator, cat):
    drawn = []
    alive = []

    def endless():
        while True:
            image = Image.fromarray(np.roll(cat, len(drawn)))
            drawn.append(weakref.ref(image))
            alive.append(sum(reference() is not None for reference in drawn))
            yield image

    assert next(annotator.stream(endless()))["key"] == 0
    assert max(alive) <= 3
    assert len(list(annotator.stream(endless(), limit=3))) == 3


def test_the_bar_of_a_generator_closes(model, cat):
    updates = []
    progress = Progress()
    progress.update = lambda stage, done, total: updates.append((done, total))
    Annotator(model, progress=progress).annotate(iter([cat, cat]))
    assert updates == [(0, None), (1, 1), (1, None), (2, None), (2, 2)]  # opening, and then encoding


def test_an_unreadable_image_is_skipped_as_its_file_is(annotator, cat, paint, tmp_path, monkeypatch):
    (path,) = paint(tmp_path, "man")
    with Image.open(path) as closed:
        pass
    monkeypatch.setattr(opening, "MAX_PIXELS", 10_000)
    photos = [closed, np.zeros((101, 100), np.uint8), Image.new("RGB", (101, 100)), cat]
    with pytest.warns(UserWarning, match="Skipped") as warnings:
        assert names(annotator.annotate(photos)) == ["<image 3>"]
    assert [str(warning.message) for warning in warnings] == [
        "Skipped <image 0>: its file was closed before its pixels were loaded",
        "Skipped <image 1>: it has more than 10,000 pixels",
        "Skipped <image 2>: it has more than 10,000 pixels",
    ]


def test_what_is_refused(annotator, cat):
    with pytest.raises(InputError, match="Give paths as a list"):
        annotator.annotate({"Tom": "cat.jpg"})
    with pytest.raises(InputError, match="Two keys"):
        annotator.annotate({1: cat, "1": cat})
    with pytest.raises(InputError, match="of type bytes"):
        annotator.annotate(b"\xff\xd8")
    with pytest.raises(InputError, match="files and folders"):
        annotator.fit([cat], {"Tom": "A cat sleeps."})


def test_search_gives_keys_that_lead_back_to_the_images(annotator, cat, dog, tmp_path):
    images = {"Tom": cat, "Rex": dog}
    assert annotator.search(images, actor="dog")[0]["key"] == "Rex"
    assert annotator.search(np.stack([dog, cat]), like=cat)[0]["key"] == 1
    (match,) = annotator.search(tmp_path, 1, like=[Image.fromarray(dog)])
    assert match["image"].endswith("dog0.jpg")
    assert "key" not in match


@pytest.mark.parametrize("collection", [list, iter])
def test_answers_name_an_image_as_its_result_does(annotator, cat, collection):
    answers = [{"image": "<image 1>", "actor": "lynx"}]
    assert actors(annotator.annotate(collection([cat, cat]), answers=answers)) == ["cat", "lynx"]


def test_no_sidecar_is_written_for_an_image(annotator, cat, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = sorted(tmp_path.iterdir())
    results = annotator.annotate({"cat0.jpg": cat, str(tmp_path / "cat0.jpg"): cat})
    for result in results:
        with pytest.warns(UserWarning, match="is not a file"):
            Sidecars().write(result)
    assert sorted(tmp_path.iterdir()) == before


def test_the_page_shows_each_image_as_it_was(annotator, cat, dog):
    results = annotator.annotate([cat, dog])
    matches = annotator.search([cat, dog], 1, actor="dog")
    of_cat, of_dog = page_items(results)
    assert of_cat["preview"] != of_dog["preview"] == page_items(matches)[0]["preview"]
    assert of_cat["original"] is None
    cat[:] = 0
    assert of_cat["preview"] in pickle.loads(pickle.dumps(results)).to_html()

    results.extend(annotator.annotate(dog))  # another "<image 0>"
    assert page_items(results)[2]["preview"] is None


@pytest.mark.heavy
def test_images_go_to_a_cluster(model, annotator, cat, dog, tmp_path):
    from distributed import Client, LocalCluster

    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    loopback["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    photos = [cat, tmp_path / "dog0.jpg", Image.fromarray(dog)]
    with (
        LocalCluster(n_workers=1, processes=False, protocol="tcp", **loopback) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        results = Annotator(model, cluster=client).annotate(iter(photos))
        matches = Annotator(model, cluster=client).search(photos, 1, like=cat)
    assert actors(results) == ["cat", "dog", "dog"]
    assert results == annotator.annotate(photos)
    assert names(matches) == ["<image 0>"]

"""How long each command takes on a trivial input: the first time after an install, and then again."""

from unittest import mock

from benchmarks.common import ROOT, size, tuplet, write_lines
from benchmarks.scratch import scratch, write_photos


def small_inputs():
    """A first run has no compiled loop and no vector. The networks are downloaded and converted already."""
    rows = []
    with scratch() as folder:
        photos, examples = folder / "photos", ROOT / "examples"
        captions = [{"image": path.name, "caption": "A dog runs in a park."} for path in write_photos(photos, 2)]
        captions = write_lines(folder / "captions.jsonl", captions)
        tables = examples / "notes.csv", "--records", examples / "events.csv", "--time", "time", "--before", "30m"
        commands = {
            "`align`, the README's example": ("align", *tables),
            "The same, with `--save`": ("align", *tables, "--save", folder / "aligner"),
            "`parse`, 7 lines": ("parse", examples / "notes.csv", "-m", folder / "aligner"),
            "`inspect`, that aligner": ("inspect", folder / "aligner"),
            "`inspect`, the built-in model": ("inspect",),
            "`annotate`, 2 photos": ("annotate", photos),
            "`search --actor dog`": ("search", photos, "--actor", "dog"),
            "`search --text`, a sentence": ("search", photos, "--text", "a dog runs in a park"),
            "`extract`, 2 captions": ("extract", captions),
            "`train`, 2 photos": ("train", photos, "--captions", captions, "-o", folder / "annotator"),
            "`untag`": ("untag", photos),
        }
        for number, (title, command) in enumerate(list(commands.items())[: size(None, 1)]):
            with mock.patch.dict("os.environ", NUMBA_CACHE_DIR=str(folder / f"numba{number}")):
                first, *later = (tuplet(*command)[0] for _ in range(size(4, 2)))
            rows.append({"Command": title, "First, s": first, "Later, s": min(later)})
    return {"small inputs": rows}

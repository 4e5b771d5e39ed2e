"""Rebuild the built-in photo model: python recipes/annotator.py

It is `tuplet train` on the 6,000 Flickr8k training photos in $TUPLET_DATA, less the words of
excluded_labels.toml.
"""

import argparse
import os
import tomllib
from pathlib import Path

from tuplet import Annotator
from tuplet.cli.console import Console
from tuplet.io.model_file import BUILT_IN


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", default=BUILT_IN / "annotator.safetensors")
    output, flickr = parser.parse_args().output, Path(os.environ["TUPLET_DATA"], "flickr8k")
    reasons = tomllib.loads(Path(__file__).with_name("excluded_labels.toml").read_text(encoding="utf-8"))
    drop = {field: " ".join(words.values()).split() for field, words in reasons.items()}
    with Console() as console:
        annotator = Annotator(progress=console).fit(flickr / "photos", flickr / "captions-train.csv", drop=drop)
        annotator.save(output)
        console.note(f"Wrote {output}")


if __name__ == "__main__":
    main()

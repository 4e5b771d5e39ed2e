"""The Python examples that need no photos run as written."""

import re
from pathlib import Path

import pytest


@pytest.mark.parametrize("page", ["alignment.md", "candidate-ranker.md", "chain-crf.md"])
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (Path(__file__).parent.parent / "docs" / page).read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert examples
    for example in examples:
        exec(example, {})

"""The scripts in examples/ run, and show what they claim."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"


def run_example(name, folder, *arguments):
    command = [sys.executable, EXAMPLES / name, *arguments]
    finished = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def test_photo_archive(samples, tmp_path):
    before = set(samples.iterdir())
    printed = run_example("photo_archive.py", tmp_path, samples)
    assert re.search(r"nobody around:\n.*chelsea\.png", printed)
    assert "actor=cat" in printed
    assert (tmp_path / "gallery.html").exists()
    assert set(samples.iterdir()) == before


def test_text_beside_table(tmp_path):
    printed = run_example("text_beside_table.py", tmp_path)
    assert "describes the events [8, 10]" in printed
    assert "means {'code': 'E24', 'machine': 'M4'}" in printed


@pytest.mark.heavy
def test_feature_vectors(tmp_path):
    printed = run_example("feature_vectors.py", tmp_path)
    crf, per_digit, ranker, of_all_candidates = map(float, re.findall(r"([\d.]+)%", printed))
    assert crf > per_digit
    assert ranker > of_all_candidates

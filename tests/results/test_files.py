"""The output formats."""

import json

import pandas as pd
import pytest

from tuplet.cli.options import check_output, output_option
from tuplet.errors import InputError
from tuplet.results.files import FORMATS, Format, write_results


def test_json_lines_and_tables_hold_the_results(results, tmp_path):
    for name in ("a.jsonl", "a.CSV", "a.parquet"):
        write_results(iter(results), results.layout, tmp_path / name)
    assert list(map(json.loads, (tmp_path / "a.jsonl").read_bytes().splitlines())) == results
    assert pd.read_parquet(tmp_path / "a.parquet").to_dict() == results.to_pandas().to_dict()
    assert (tmp_path / "a.CSV").read_text(encoding="utf-8").splitlines()[:3] == ["id,word", "0,café", "0,'=1+1"]


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_format_keeps_the_earlier_file_if_the_work_fails(results, tmp_path, suffix):
    def interrupted():
        yield from results
        raise KeyboardInterrupt

    path = tmp_path / f"a{suffix}"
    path.write_bytes(b"earlier")
    with pytest.raises(KeyboardInterrupt):
        write_results(interrupted(), results.layout, path)
    assert path.read_bytes() == b"earlier"


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_format_takes_no_results_and_a_name_that_is_not_utf8(results, tmp_path, suffix):
    empty, odd = tmp_path / f"empty{suffix}", tmp_path / f"odd{suffix}"
    write_results([], results.layout, empty)
    write_results([{"id": 0, "words": ["caf\udce9.jpg"]}], results.layout, odd)
    assert odd.stat().st_size > empty.stat().st_size


def test_one_line_in_the_table_adds_a_format(results, tmp_path, monkeypatch):
    def write_ids(results, layout, file, path):
        file.write(bytes(result["id"] for result in results))

    monkeypatch.setitem(FORMATS, ".ids", Format("Ids", write_ids, "application/octet-stream", is_table=False))
    check_output(tmp_path / "a.ids", [])
    write_results(results, results.layout, tmp_path / "a.ids")
    assert (tmp_path / "a.ids").read_bytes() == bytes(range(5))
    with pytest.raises(InputError, match=r"\.html, \.ids"):
        check_output(tmp_path / "a.xyz", [])


def test_the_help_names_every_format_and_needs_no_heavy_library(python):
    (option,) = output_option(lambda: None).__click_params__
    assert all(suffix in option.help for suffix in FORMATS)
    imported = python("import sys, tuplet.cli.main; print(*sys.modules)").split()
    assert not {"numpy", "pyarrow", "jinja2"} & set(imported)

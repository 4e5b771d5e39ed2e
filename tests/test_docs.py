"""The manual's examples run and print what is shown, and its links and its list of options are whole."""

import os
import re
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import click
import pytest
from PIL import Image

from tuplet.cli.main import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
# A comment before a block says that it is a file to write, or the output of the block before it.
BLOCK = re.compile(
    r"(?:<!-- (?:file: (?P<file>\S+)|(?P<output>output)) -->\n)?```(?P<language>\w*)\n(?P<text>.*?)```", re.S
)
# .ci/run does these itself, or test_benchmarks.py or tests/review does.
RUN_ELSEWHERE = re.compile(r"^(scripts/|pip install|python -m benchmarks|tuplet review).*", re.MULTILINE)


def blocks(page):
    every = BLOCK.finditer(page.read_text(encoding="utf-8"))
    return [block for block in every if block["file"] or block["output"] or block["language"] in ("sh", "python")]


def run_shell(script, folder):
    """What it prints to a terminal. It runs in a group of its own, so that its background jobs can be stopped."""
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    screen, terminal = os.openpty()
    log = folder / "log"
    with log.open("wb") as errors:
        shell = subprocess.Popen(
            ["sh", "-ec", script], stdout=terminal, stderr=errors, env=environment, process_group=0
        )
    with ThreadPoolExecutor(1) as pool:
        printed = pool.submit(read_until_closed, screen)
        try:
            assert shell.wait(600) == 0, log.read_text(encoding="utf-8")
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
            os.close(terminal)
    return click.unstyle(printed.result()) + log.read_text(encoding="utf-8")


def read_until_closed(screen):
    chunks = []
    with os.fdopen(screen, "rb", buffering=0) as stream, suppress(OSError):  # Linux raises when the writers close
        while chunk := stream.read(4096):
            chunks.append(chunk)
    return b"".join(chunks).decode()


def lines_missing(shown, printed):
    """The shown lines that were not printed. Spacing and probabilities may differ, and … stands for any text."""

    def plain(line):
        return re.sub(r"[\d.]+%|\b[01]\.\d*", "#", " ".join(line.split())).replace(" ", "")

    printed_lines = [plain(line) for line in printed.splitlines()]
    missing = []
    for line in shown.splitlines():
        pattern = ".*".join(map(re.escape, plain(line).split("…")))
        if not any(re.fullmatch(pattern, other) for other in printed_lines):
            missing.append(line)
    return missing


def test_a_wrong_line_of_output_is_noticed():
    assert lines_missing("4  butter  95%  … kg=12\n5  butter  95%", "4 butter 96% item=butter kg=12") == [
        "5  butter  95%"
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="the examples are for a POSIX shell")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page)], ids=lambda page: page.relative_to(ROOT).as_posix()
)
@pytest.mark.heavy
def test_examples_run(page, samples, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copytree(samples, "photos")
    Image.open(samples / "chelsea.png").save("photos/cat.jpg")
    Path("photos/cat.txt").write_text("A cat rests on the carpet.", encoding="utf-8")
    names, printed = {}, ""
    for block in blocks(page):
        text = block["text"]
        if block["file"]:
            Path(block["file"]).write_text(text, encoding="utf-8")
        elif block["output"]:
            assert not lines_missing(text, printed), printed
        elif block["language"] == "python":
            exec(text, names)
            printed = capsys.readouterr().out
        elif not text.startswith(("exiftool", "openssl")) or shutil.which(text.split()[0]):
            printed = run_shell(RUN_ELSEWHERE.sub("", text), tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    for label, path, anchor in re.findall(
        r"\[([^\]]*)\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
        elif target.suffix == ".py" and label.startswith("`"):
            assert re.search(rf"(def|class) {label.strip('`')}\b", target.read_text(encoding="utf-8")), label


def test_every_option_is_in_the_reference():
    shared, *sections = (ROOT / "docs/commands.md").read_text(encoding="utf-8").split("\n## ")
    for section, (name, command) in zip(sections, main.commands.items(), strict=True):
        rows = [row for row in shared.splitlines() if name in row.rpartition(" | ")[2]] + section.splitlines()
        listed = {
            flag
            for row in rows
            if row.startswith("| `")
            for flag in re.findall(r"(?<![\w-])--?[\w-]+", row.split("`")[1])
        }
        assert listed == {
            flag for option in command.params for flag in option.opts + option.secondary_opts if flag[0] == "-"
        }

"""Every example in the manual runs as written, and its links and its list of options are whole."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from PIL import Image

from tuplet.cli.main import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(?:<!-- file: (\S+) -->\n)?```(\w*)\n(.*?)```", re.DOTALL)
# .ci/run does these itself, or test_benchmarks.py or tests/review does.
RUN_ELSEWHERE = re.compile(r"^(scripts/|pip install|python -m benchmarks|tuplet review).*", re.MULTILINE)


def blocks(page):
    return [
        block for block in BLOCK.findall(page.read_text(encoding="utf-8")) if block[0] or block[1] in ("sh", "python")
    ]


def run_shell(script, folder):
    """In a group of its own, so that what it leaves in the background can be stopped."""
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    with (log := folder / "log").open("wb") as output:
        shell = subprocess.Popen(["sh", "-ec", script], stdout=output, stderr=output, env=environment, process_group=0)
        try:
            assert shell.wait(600) == 0, log.read_text(encoding="utf-8")
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)


@pytest.mark.skipif(sys.platform == "win32", reason="the examples are for a POSIX shell")
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
@pytest.mark.heavy
def test_examples_run(page, samples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copytree(samples, "photos")
    Image.open(samples / "chelsea.png").save("photos/cat.jpg")
    Path("photos/cat.txt").write_text("A cat rests on the carpet.", encoding="utf-8")
    names = {}
    for file, language, code in blocks(page):
        if file:
            Path(file).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(code, names)
        elif not code.startswith(("exiftool", "openssl")) or shutil.which(code.split()[0]):
            run_shell(RUN_ELSEWHERE.sub("", code), tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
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

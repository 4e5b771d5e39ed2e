import json
import subprocess
import sys

import pytest


@pytest.fixture
def review(tmp_path):
    """Starts `tuplet review` in a scratch folder, and gives the process and the address that it printed."""
    processes = []

    def review(*arguments, env=None, **options):
        command = [sys.executable, "-m", "tuplet", "review", *map(str, arguments), *(() if env else ["--no-browser"])]
        process = subprocess.Popen(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True, **options)
        processes.append(process)
        address = process.stdout.readline().strip()
        assert address.startswith("http://127.0.0.1:")
        return process, address

    yield review
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture
def rows(tmp_path):
    return lambda name: [json.loads(line) for line in (tmp_path / name).read_text(encoding="utf-8").splitlines()]

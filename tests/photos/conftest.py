import json
import shutil
import subprocess

import pytest


@pytest.fixture
def exiftool():
    if not shutil.which("exiftool"):
        pytest.skip("exiftool is not installed")

    def exiftool(path, *changes):
        """Apply the changes, and return the file's XMP."""
        if changes:
            subprocess.run(["exiftool", "-q", "-overwrite_original", *changes, path], check=True)
        command = ["exiftool", "-json", "-XMP:all", "-Warning", "-x", "XMPToolkit", path]
        (tags,) = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
        return {name: value for name, value in tags.items() if name != "SourceFile"}

    return exiftool

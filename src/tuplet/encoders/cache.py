"""Where converted networks and vectors are kept."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    """$TUPLET_CACHE, else the platform's cache folder. It is made private: it lists the user's files."""
    folder = Path(os.environ.get("TUPLET_CACHE") or user_cache_path("tuplet", appauthor=False))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder

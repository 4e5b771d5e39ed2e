"""Keep dependencies from reporting usage."""

import os
import sys


def opt_out() -> None:
    """Call this before importing OpenVINO, which reports on import, or Hugging Face's libraries."""
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    hub_constants = sys.modules.get("huggingface_hub.constants")
    if hub_constants is not None:  # it was imported earlier, and reads the variable only once
        vars(hub_constants)["HF_HUB_DISABLE_TELEMETRY"] = True

"""Nothing reports usage, and a warm run needs neither the network nor torch."""

import os

import pytest

# Every way out is replaced before OpenVINO is imported, so nothing is sent even where the test expects reports.
MOCKED = """
import sys
from openvino_telemetry.utils.sender import TelemetrySender
sent = []
TelemetrySender.send = lambda self, *message, **settings: sent.append(message)

def guard(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        sent.append(event)
        raise OSError("no network in this test")

sys.addaudithook(guard)
"""


@pytest.fixture
def at_home(tmp_path):
    """A user's environment: not CI, which OpenVINO spares anyway, and with no opt-out of the user's own."""
    unset = ("CI", "TF_BUILD", "JENKINS_URL", "OPENVINO_TELEMETRY_OPTOUT", "HF_HUB_DISABLE_TELEMETRY")
    hub = os.environ.get("HF_HOME", os.path.expanduser("~/.cache/huggingface"))  # noqa: PTH111
    kept = {name: value for name, value in os.environ.items() if name not in unset}
    return kept | {"HOME": str(tmp_path), "LOCALAPPDATA": str(tmp_path), "HF_HOME": hub}


def test_openvino_alone_would_report(python, at_home):
    assert int(python(MOCKED + "import openvino; print(len(sent))", env=at_home)) > 0


def test_converting_reports_nothing(python, at_home, clip, tmp_path):
    code = """
from pathlib import Path
from tuplet.encoders.export import export
export("tuplet.encoders.towers:photo_tower", Path(sys.argv[1]), Path(sys.argv[2]))
from huggingface_hub import constants
print(len(sent), constants.HF_HUB_DISABLE_TELEMETRY)
"""
    assert python(MOCKED + code, clip, tmp_path, env=at_home).split() == ["0", "True"]
    assert (tmp_path / "network.xml").exists()


def test_a_warm_run_is_offline_and_without_torch(python, at_home, model, archive, clip, paint, tmp_path):
    code = """
from tuplet.cli.main import WithoutSpacy
sys.meta_path.insert(0, WithoutSpacy())
from tuplet import Annotator
photos, captions, encoder, new = sys.argv[1:]
annotated = Annotator(device="cpu").fit(photos, captions, encoder=encoder).annotate(new)
print(len(annotated), len(sent), *(name in sys.modules for name in ("openvino", "torch", "transformers")))
"""
    paint(tmp_path / "new", count=2)
    printed = python(MOCKED + code, archive / "photos", archive / "captions.csv", clip, tmp_path / "new", env=at_home)
    assert printed.split() == ["2", "0", "True", "False", "False"]


def test_the_base_install_names_the_missing_extra(python):
    code = """
from importlib.machinery import PathFinder
find, extra = PathFinder.find_spec, {"torch", "transformers", "openvino", "PIL", "tokenizers", "huggingface_hub"}
PathFinder.find_spec = lambda name, *where: None if name in extra else find(name, *where)
import tuplet
print(tuplet.ChainCRF().fit([[0.0], [1.0]], ["a", "b"]).predict([[1.0]])[0])
try:
    tuplet.TupleExtractor()
except ImportError as error:
    print(error)
"""
    prediction, message = python(code).splitlines()
    assert prediction == "b"
    assert 'pip install ".[photos]"' in message

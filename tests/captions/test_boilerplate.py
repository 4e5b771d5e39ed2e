"""What is removed from a caption before it is read."""

import pytest

from tuplet.captions.boilerplate import strip_boilerplate


@pytest.mark.parametrize(
    "caption",
    [
        "A man takes a photo by the lake.",
        "A woman pays with a credit card.",
        "A tourist holds a Canon camera.",
        "A deer shot by a hunter lies in the snow.",
    ],
)
def test_what_only_looks_like_boilerplate_stays(caption):
    assert strip_boilerplate(caption) == caption

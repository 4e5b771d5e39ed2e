from datetime import UTC, datetime

import pytest

from tuplet.errors import InputError
from tuplet.io.times import Times

MOMENT = datetime(2025, 4, 3, 14, 5, tzinfo=UTC).timestamp()


def read(*texts, **settings):
    return Times(**settings).read(texts, [f"line {number}" for number in range(len(texts))])


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        *((text, {}) for text in ["2025-04-03T14:05", "2025/4/3 14:05", "2025:04:03 14:05:00", "3 Apr 2025 2:05 PM"]),
        *((text, {}) for text in ["April 3, 2025 14:05", "Thu, 03 Apr 2025 16:05:00 +0200", "2025-04-03 14:05 UTC"]),
        ("3 April 2025 16:05 GMT+2", {}),
        ("03/04/2025 14:05", {"order": "dmy"}),
        ("4/3/25 2:05 pm", {"order": "mdy"}),
        ("25.04.03 14:05", {"order": "ymd"}),
        ("2025-04-03 16:05", {"zone": "Europe/Paris"}),
    ],
)
def test_one_moment_however_it_is_spelt(text, settings):
    assert read(text, "", **settings) == [MOMENT, None]


def test_a_column_can_settle_its_own_order():
    assert read("03.04.2025 14:05", "13.04.2025")[0] == read("4/3/2025 14:05", "4/13/2025")[0] == MOMENT
    later, earlier = read("2:05 PM", "13:05:30")
    assert later - earlier == 3570


@pytest.mark.parametrize(
    ("texts", "settings", "message"),
    [
        (["03/04/2025"], {}, "--date-order"),
        (["13/04/2025", "04/13/2025"], {}, "--date-order"),
        (["13/04/25"], {}, "--date-order"),
        (["13/04/2025"], {"order": "mdy"}, "mdy date"),
        (["2025-04-03 14:05", "2025-04-03 14:05Z"], {}, "--timezone"),
        (["2025-04-03 14:05"], {"zone": "Paris"}, "Europe/Paris"),
        (["3 April 2025 14:05 IST"], {}, "its offset"),
        (["April 3"], {}, "not a whole date"),
        (["1,5"], {}, "line 0"),
        (["14:05", "2025-04-03"], {}, "cannot be compared"),
    ],
)
def test_what_is_ambiguous_names_the_cause(texts, settings, message):
    with pytest.raises(InputError, match=message):
        read(*texts, **settings)

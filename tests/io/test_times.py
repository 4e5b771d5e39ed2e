from datetime import UTC, datetime

import pytest

from tuplet.errors import InputError
from tuplet.io.times import Column, TimeReader

MOMENT = datetime(2025, 4, 3, 14, 5, tzinfo=UTC).timestamp()


def read(*texts, **settings):
    column = Column("a.csv", range(len(texts)), texts)
    return TimeReader(**settings).read([column], in_seconds=True).columns[0]


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        *((text, {}) for text in ["2025-04-03T14:05", "2025/4/3 14:05", "2025:04:03 14:05:00", "3 Apr 2025 2:05 PM"]),
        *((text, {}) for text in ["April 3, 2025 14:05", "Thu, 03 Apr 2025 16:05:00 +0200", "2025-04-03 14:05 UTC"]),
        *((text, {}) for text in ["Apr 3, 2025 @ 14:05:00.000", "2025-04-03 14.05", "2025-04-03T14.05.00"]),
        *((text, {}) for text in ["3 Apr 2025 14h05", "2025-04-03 2.05 pm"]),
        *((text, {}) for text in ["03-Apr-25 14:05", "03-APR-25 02.05.00 PM"]),
        *((text, {}) for text in ["20250403140500", "202504031405", "20250403T140500", "03/Apr/2025:14:05:00 +0000"]),
        *((text, {}) for text in ["1743689100", "1743689100000", "1743689100000000000", "1.7436891e9"]),
        *(
            (text, {})
            for text in ["2025-04-03 16:05 CEST+02:00", "2025-04-03 09:05 EST-0500", "2025-04-03 17:05 MSK +3"]
        ),
        *((text, {}) for text in ["2025-04-03 16:05:00 +0200 CEST", "2025-04-03T16:05+02:00[Europe/Paris]"]),
        *((text, {}) for text in ["Thu Apr 3 14:05:00 2025", "Thu Apr 03 14:05:00 UTC 2025", "14:05 3 April 2025"]),
        *((text, {}) for text in ["03Apr2025 14:05", "2025-Apr-03 14:05", "April 3, 2025 at 2:05\u202fPM"]),
        *((text, {}) for text in ["2025-04-03 14:05:00,000", "2025-04-03_14:05", "14.05 2025-04-03", "3 Apr 25 14.05"]),
        ("Thu Apr 03 2025 16:05:00 GMT+0200 (Central European Summer Time)", {}),
        ("4/3/2025 9:05 AM CDT-05:00", {"order": "mdy"}),
        ("25-Apr-03 14:05", {"order": "ymd"}),
        ("25 April 03 14:05", {"order": "ymd"}),
        ("03.04.25 14.05.00", {"order": "dmy"}),
        ("030425/1405", {"formats": ["%d%m%y/%H%M"]}),
        ("2025-04-03 19:35 IST", {"formats": ["%Y-%m-%d %H:%M IST"], "zone": "Asia/Kolkata"}),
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


@pytest.mark.parametrize("stray", ["Pending", "Total", "-", "#N/A", "0", "0000-00-00", "31/02/2025", "May", "10:15"])
def test_a_cell_that_is_no_time_costs_only_itself(stray):
    assert read("2025-04-03 14:05", stray, "2025-04-03 14:06") == [MOMENT, None, MOMENT + 60]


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
        (["April 3"], {}, "a whole date"),
        (["25-Apr-03", "25-Apr-05"], {}, "--date-order"),
        (["3 avril 2025", "4 avril 2025", "2025-04-03"], {}, "--time-format"),
        (["1,5"], {}, "line 0"),
        (["14:05", "2025-04-03"], {}, "cannot be compared"),
    ],
)
def test_what_is_ambiguous_names_the_cause(texts, settings, message):
    with pytest.raises(InputError, match=message):
        read(*texts, **settings)


@pytest.mark.parametrize(
    ("texts", "step", "unit"),
    [
        (["20250331", "20250401"], 86_400, 86_400),
        (["202504031459", "202504031500"], 60, 60),
        (["20250331", "7"], -20250324, 1),
    ],
)
def test_numbers_are_dates_if_they_are_all_compact_dates(texts, step, unit):
    times = TimeReader().read([Column("a.csv", range(2), texts)])
    first, second = times.columns[0]
    assert (second - first, times.bare_unit) == (step, unit)

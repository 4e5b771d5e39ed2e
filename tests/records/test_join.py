"""Joins by key and time. Two tables as people save them join as clean ones do."""

import json
import random
import sys
from datetime import date, datetime, time

import openpyxl
import pyarrow
import pytest
from pyarrow import parquet

from tests.records.invented import tables
from tuplet.errors import InputError
from tuplet.records.join import join_tables
from tuplet.records.profiling import infer_schema

STAMPS = "2023-11-30 09:40", "2023-12-01 16:10"


@pytest.fixture
def join(tmp_path):
    def join(texts, records, **settings):
        for name, content in (("t.csv", texts), ("r.csv", records)):
            (tmp_path / name).write_text(content, encoding="utf-8")
        return join_tables(tmp_path / "t.csv", tmp_path / "r.csv", **settings).scenarios

    return join


def table(header, *rows):
    return "\n".join([f"{header},text", *(f"{row},w{number}" for number, row in enumerate(rows))])


def candidates(scenarios):
    return [list(scenario.record_ids) for scenario in scenarios]


@pytest.mark.parametrize(
    ("texts", "records", "settings"),
    [
        (table("at", "20240101", "20240301"), table("at", "20231231", "20240228"), {"before": "2d"}),
        (table("at", "20240101", "20240301"), table("at", "20231231", "20240228"), {"before": 2}),
        (table("at", "2024-01-01", "2024-03-01"), table("at", "20231231.0", "20240228.0"), {"before": "2d"}),
        (table("at", *STAMPS), table("at", "1701336900", "1701446700"), {"timezone": "UTC"}),
        (table("at", "1701337200", "1701447000"), table("at", "1701336900000", "1701446700000"), {}),
        (table("at", "1701337200", "1701447000"), table("at", "1701336900", "1701446700"), {"before": 600}),
        (table("at", *STAMPS), table("at", "45260.4", "45261.67"), {}),
        (table("at", "12:00", "00:02"), table("at", "11:50", "23:58"), {}),
        (table("at", "12:00", "11:58 PM"), table("at", "12:05", "12:02 AM"), {"after": "10m"}),
        (table("at", "08:00", "19:00"), table("at", "07:00", "18:55"), {"before": "11h"}),
        (table("at", "12:00", "23:50"), table("from,at", "11:00,13:00", "23:00,01:00"), {"start": "from"}),
        (table("time", *STAMPS), table("Date,Time", "2023-11-30,9:35", "2023-12-01,4:05 PM"), {"time": "time"}),
        (table("time", *STAMPS), table("Date,Time", "30.11.2023,9.35", "01.12.2023,16.05"), {"time": "time=Date"}),
        (table("at", *STAMPS), table("Tag,Uhr", "30.11.2023,9:35", "01.12.2023,16:05"), {"time": "at=Tag+Uhr"}),
        (
            table("date,time", "2023-11-30,09:40", "2023-12-01,09:40"),
            table("date,time", "2023-11-30,09:35", "2023-12-01,09:35"),
            {"time": "time"},
        ),
        (
            table("date", "2023-11-30", "2023-12-01"),
            table("date,time", "2023-11-30,09:35", "2023-12-01,09:35"),
            {"time": "date", "before": "0d"},
        ),
        (table("at", *STAMPS), table("at", "301123-0935", "011223-1605"), {"time_format": "%d%m%y-%H%M"}),
    ],
)
def test_each_text_finds_its_record_by_time(join, texts, records, settings):
    assert candidates(join(texts, records, **{"time": "at", "before": "15m"} | settings)) == [[0], [1]]


def test_one_days_times_do_not_wrap(join):
    texts, records = table("at", "08:00", "14:00"), table("at", "07:00", "19:00")
    assert candidates(join(texts, records, time="at", before="20h")) == [[0], [0]]


def test_unix_time_beside_local_time_needs_the_zone(join):
    with pytest.raises(InputError, match="--timezone"):
        join(table("at", *STAMPS), table("at", "1701336900"), time="at", before="15m")


def test_keys_are_equal_whichever_program_saved_them(join):
    texts = table("key", "12", "007", "2023-11-30", "cafe\u0301", "1.10", "1.2E+01", "１２")
    records = table("key", "12.0", "7", "007", "2023-11-30 00:00:00", "café", "1.1")
    assert candidates(join(texts, records, on=["key"])) == [[0], [2], [3], [4], [], [0], [0]]


def test_a_bad_row_is_named_and_keeps_its_position(join):
    records = "ref,from,at\na,1,TBC\nb,9,4\nc,1,4\n,,Sum"
    with pytest.warns(UserWarning) as warned:
        assert candidates(join(table("at", "5", "soon"), records, time="at", start="from")) == [[2], []]
    named = sorted(str(warning.message).split("/")[-1].partition(":")[0] for warning in warned)
    assert named == ["r.csv, line 2", "r.csv, line 3", "r.csv, line 5", "t.csv, line 3"]
    with pytest.warns(UserWarning, match="line 3: it has no ref"):
        assert candidates(join(table("k", "a"), "k,ref\na,r1\na,", on=["k"], record_id="ref")) == [["r1"]]


@pytest.mark.parametrize(
    ("second_row", "expected"),
    [(",,m³/h,%", [0]), ("-,(name),[m3],1/min", [0]), (",,n/a,4", [1]), ("b,oven,none,none", [1])],
)
def test_a_row_of_units_is_no_record(join, second_row, expected):
    records = f"k,item,flow,load\n{second_row}\na,mixer,3.5,80\nb,oven,2,75"
    assert candidates(join(table("k", "a"), records, on=["k"])) == [expected]


def test_columns_of_one_name_give_all_their_values(join):
    (scenario,) = join(table("k", "a"), "k,Tag,Tag,Tag\na,red,,ripe\na,,green,\na,,,", on=["k"])
    assert [record.get("Tag") for record in scenario.records] == [["red", "ripe"], "green", None]
    with pytest.raises(InputError, match=r"(?i)rename one"):
        join(table("k,at", "a,1"), "k,at,at\na,1,2", on=["k"], time="at")


def test_only_columns_of_numbers_have_decimal_commas(join):
    records = "k;price;sizes;note\na;1.200,5;4,5;3,5\na;2.000;6,7;fine\na;n/a;8,9,10;late\na;1 000,25;1,2;lost"
    (scenario,) = join(table("k", "a"), records, on=["k"])
    assert [record["price"] for record in scenario.records] == ["1200.5", "2000", "n/a", "1000.25"]
    assert (scenario.records[0]["sizes"], scenario.records[0]["note"]) == ("4,5", "3,5")


def test_nanoseconds_without_pandas(tmp_path, python):
    stamps = pyarrow.array([1701336900_000000001], pyarrow.timestamp("ns"))
    columns = {"at": stamps, "took": pyarrow.array([1001], pyarrow.duration("ns"))}
    columns["seen"] = pyarrow.ListArray.from_arrays([0, 1], stamps)
    parquet.write_table(pyarrow.table(columns), tmp_path / "r.parquet")
    (tmp_path / "t.csv").write_text(table("at", STAMPS[0]), encoding="utf-8")
    code = """
import json, sys
class NoPandas:
    def find_spec(self, name, *_):
        if name == "pandas":
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, NoPandas())
from tuplet.records.join import join_tables
print(json.dumps(join_tables(*sys.argv[1:], time="at", before="15m").scenarios[0].records))
"""
    (record,) = json.loads(python(code, tmp_path / "t.csv", tmp_path / "r.parquet"))
    assert record == {"at": "2023-11-30 09:35:00", "took": "0:00:00.000001", "seen": ["2023-11-30 09:35:00"]}


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak of memory from /proc")
@pytest.mark.parametrize(("sheet", "cell"), [("Log", "A1"), ("Log", "AZ1048576"), ("Other", "XFD1048576")])
def test_a_stray_cell_in_a_workbook_costs_nothing(tmp_path, python, sheet, cell):
    book = openpyxl.Workbook()
    book.active.title = "Other"
    log = book.create_sheet("Log")
    for row in ([], [], [None, "Date", "Time", "kg"], [None, date(2023, 11, 30), time(9, 35), 4]):
        log.append(row)
    log.append([None, datetime(2023, 12, 1), time(16, 5), 2.5])
    book[sheet][cell] = " "
    book.save(tmp_path / "r.xlsx")
    (tmp_path / "t.csv").write_text(table("time", *STAMPS), encoding="utf-8")
    code = """
import re, sys
from tuplet.records.join import join_tables
scenarios = join_tables(*sys.argv[1:], time="time", before="15m").scenarios
print(*(record["kg"] for scenario in scenarios for record in scenario.records))
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
    *weights, peak = python(code, tmp_path / "t.csv", tmp_path / "r.xlsx").split()
    assert weights == ["4", "2.5"]
    assert int(peak) < 400_000  # kB


def test_a_join_matches_the_cross_product(tmp_path):
    draw = random.Random(0)
    texts = [(draw.choice(["a", "b", ""]), draw.randint(0, 200)) for _ in range(100)]
    records = []
    for _ in range(200):
        key, start = draw.choice(["a", "b", ""]), draw.randint(0, 200)
        records.append((key, start, start + draw.choice([0, 0, 1, 3, 8, 150])))
    paths = tables(
        tmp_path,
        "Game,at,text\n" + "\n".join(f"{key},{at},hello" for key, at in texts),
        "match;from;to\n" + "\n".join(";".join(map(str, record)) for record in records),
    )
    join = join_tables(*paths, on=["game=match"], time="at=to", start="from", before=5, after=2)
    for scenario, (key, at) in zip(join.scenarios, texts, strict=True):
        in_window = [row for row, (_, start, end) in enumerate(records) if start <= at + 2 and end >= at - 5]
        assert scenario.record_ids == [row for row in in_window if key and records[row][0] == key]


def test_numbers_as_spreadsheets_write_them(tmp_path):
    paths = tables(tmp_path, "time,text\n1.5,hello", "time;kg\n0,5;10,5\n1,5;2e+01\n1,6;3")
    (scenario,) = join_tables(*paths, time="time").scenarios
    schema = infer_schema([scenario], ignore=["time"])
    assert [schema.facts(record).numbers for record in scenario.records] == [(("kg", 10.5),), (("kg", 20),)]


@pytest.mark.parametrize(
    ("written", "happened", "message"),
    [
        ("2026-03-02 08:00", "2026-03-02 08:00", "needs a unit"),
        ("2026-03-02T08:00Z", "2026-03-02 08:00", "with no zone"),
        ("03/04/2025", "1", r"t.csv, line 2: '03/04/2025' could .*--date-order"),
        ("100", "1", "No text has a candidate"),
    ],
)
def test_a_bad_join_names_the_cause(tmp_path, written, happened, message):
    with pytest.raises(InputError, match=message):
        join_tables(*tables(tmp_path, f"time,text\n{written},hello", f"time,v\n{happened},x"), time="time")


def test_a_join_shows_its_size_and_not_its_records():
    join = join_tables([{"site": "a", "text": "a pump"}], [{"site": "a", "part": n} for n in range(2000)], on="site")
    assert repr(join) == "<Join of 1 texts to 2,000 records, by site>"
    assert repr(join.scenarios) == "[<Scenario 0: ['a pump'], 2,000 candidates>]"

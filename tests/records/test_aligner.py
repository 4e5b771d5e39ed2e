import json
import pickle
import random
from pathlib import Path

import pytest

import tuplet
from tests.records.invented import DEPOTS, GOODS, f1, warehouse
from tuplet import Aligner
from tuplet.errors import InputError
from tuplet.records.join import join_tables
from tuplet.records.profiling import infer_schema

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def aligner():
    return Aligner().fit(warehouse(500))


@pytest.mark.parametrize(("method", "floor"), [("mixture", 97), ("arank", 85), ("likelihood", 85)])
def test_each_method_learns_and_survives_saving(method, floor, tmp_path):
    fitted, test = Aligner(method).fit(warehouse(500)), warehouse(100, seed=1)
    fitted.save(tmp_path / "m")
    assert f1(fitted.align(test), test) > floor
    assert (
        tuplet.load(tmp_path / "m").align(test) == pickle.loads(pickle.dumps(fitted)).align(test) == fitted.align(test)
    )


def test_gold_and_ids_change_nothing():
    plain = warehouse(150)
    marked = [
        s
        | {
            "gold": "?",
            "records": [r | {"id": f"{s['text']} {n}" * (n in s["gold"])} for n, r in enumerate(s["records"])],
        }
        for s in plain
    ]
    first, second = (
        [[c["probability"] for c in line["candidates"]] for line in Aligner().fit_align(s)] for s in (plain, marked)
    )
    assert first == second


def test_a_text_of_several_lines(aligner):
    records = [
        {"type": "t2", "item": "A", "units": 50},
        {"type": "t1", "item": "B", "to": "q"},
        {"type": "t2", "item": "C", "units": 70},
    ]
    lines = ["we moved the bolts to south", "", "sold fifty apples today", "lunch was late"]
    answers = aligner.align([{"text": lines, "records": records}, {"text": "sold 50 apples", "records": []}])
    assert [(a["id"], a["line"], a["aligned"]) for a in answers] == [
        (0, 0, [1]),
        (0, 1, []),
        (0, 2, [0]),
        (0, 3, []),
        (1, 0, []),
    ]


def test_scenarios_as_a_data_frame_saves_them(aligner, tmp_path):
    scenarios = [*warehouse(3), {"id": 3, "text": None, "records": [{"type": "t2"}]}]
    for text in (json.dumps(scenarios, indent=2), "\n".join(map(json.dumps, scenarios))):
        (tmp_path / "a.json").write_text(f"\n{text}", encoding="utf-8")
        assert aligner.align(tmp_path / "a.json") == aligner.align([*scenarios[:3], scenarios[3] | {"text": ""}])
    with pytest.raises(InputError, match='"text" must be'):
        aligner.align([{"txet": "sold 50 apples", "records": []}])


def test_a_json_file_may_have_a_longer_line(aligner, tmp_path, monkeypatch):
    monkeypatch.setattr("tuplet.io.tables.MAX_FILE_LINE", 200)
    for name in ("a.json", "a.jsonl"):
        (tmp_path / name).write_text(json.dumps(warehouse(3)), encoding="utf-8")
    assert len(aligner.align(tmp_path / "a.json")) == 3
    with pytest.raises(InputError, match="more than 200 characters"):
        aligner.align(tmp_path / "a.jsonl")


def test_a_type_field_that_no_record_has(run):
    Path("a.json").write_text(json.dumps(warehouse(100)).replace('"type"', '"kind"'), encoding="utf-8")
    assert "(fields of categories: kind, item, to)" in run("align", "a.json", "--type", "knid", status=2).stderr
    assert run("align", "a.json").stdout == run("align", "a.json", "--type", "kind").stdout


def test_the_papers_rules():
    train = warehouse(400)
    records = [{"type": "t1", "item": "B", "to": "q"}, {"type": "t2", "item": "C", "units": 70}]
    absent = [{"text": "we moved the apples to north", "records": records}]
    assert Aligner("arank", negatives=20).fit(train).align(absent)[0]["aligned"] == []
    assert Aligner("arank", rule="candidates").fit(train).align(absent)[0]["aligned"] == [0]
    assert Aligner("arank", rule="candidates", together=["t1", "t2"]).fit(train).align(absent)[0]["aligned"] == [0, 1]
    assert Aligner("arank", rule="candidates", drop={"to": "q"}).fit(train).align(absent)[0]["aligned"] == [1]


def test_known_links_settle_what_the_data_cannot():
    records = [{"type": "x", "v": "p"}, {"type": "y", "v": "q"}]
    scenarios = [{"text": text, "records": records} for text in ["it went up", "down it fell"] * 30]
    for up in (0, 1):
        known = [(number, 0, (up + number) % 2) for number in range(20)]
        assert [line["aligned"] for line in Aligner().fit_align(scenarios, known)] == [[up], [1 - up]] * 30
    with pytest.raises(InputError, match="not among its candidates"):
        Aligner().fit(scenarios, [(0, 0, 7)])


def test_parse_gives_combinations_that_training_never_had(aligner):
    moved, sold, nothing = aligner.parse(["we moved the figs to north", "sold 12,345 hats today", " "], k=3)
    assert moved[0]["record"] == {"type": "t1", "item": "F", "to": "p"}
    assert sold[0]["record"] == {"type": "t2", "item": "H", "units": 12345}
    assert nothing == []
    (everything,) = aligner.parse(["we moved the figs to north"], k=1000)
    assert everything[:3] == moved
    assert sum(option["probability"] for option in everything) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("text", "records"),
    [
        ("Flight to Zürich was late", [{"city": "Oslo"}, {"city": "Zurich"}]),
        ("大阪で雨が降った", [{"city": "東京"}, {"city": "大阪"}]),
        (
            "the backup ran out of disk space",
            [{"log": "user root has logged in from afar"}, {"log": "backup job failed: no space left on disk"}],
        ),
    ],
)
def test_one_line_is_aligned_by_spelling(text, records):
    (answer,) = Aligner().fit_align([{"text": text, "records": records}])
    assert answer["aligned"] == [1]


def test_one_long_text_beside_one_table():
    scenario = {"text": [f"item w{n} was sold" for n in range(150)], "records": [{"sku": f"w{n}"} for n in range(200)]}
    assert [line["aligned"] for line in Aligner().fit_align([scenario])] == [[n] for n in range(150)]


def test_the_readmes_example(run):
    result = run(
        "align", EXAMPLES / "notes.csv", "--records", EXAMPLES / "events.csv", "--time", "time", "--before", "30m"
    )
    assert [sorted(json.loads(line)["aligned"]) for line in result.stdout.splitlines()] == [
        [1],
        [2],
        [],
        [4],
        [6],
        [8, 10],
        [],
    ]
    assert "Texts with none: 1" in result.stderr
    assert "too little to learn" in result.stderr
    assert "Linked 5 of 7 lines (71%), with 1.2 links a line" in result.stderr
    assert "Trust in learnt words: 0%" in result.stderr


def test_align_save_evaluate_parse(run, tmp_path):
    for name, scenarios in (("train", warehouse(300)), ("test", warehouse(50, seed=1))):
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, scenarios)), encoding="utf-8")
    run("align", "test.jsonl", "--train", "train.jsonl", "--save", "m", "-o", "out.jsonl")
    assert run("align", "test.jsonl", "-m", "m").stdout == (tmp_path / "out.jsonl").read_text(encoding="utf-8")
    assert json.loads(run("evaluate", "out.jsonl", "--gold", "test.jsonl").stdout)["f1"] > 90
    run("align", "test.jsonl", "-m", "m", "-o", "links.csv")
    assert len((tmp_path / "links.csv").read_text(encoding="utf-8").splitlines()) == 51
    assert '"probability": 1.0' in run("align", "test.jsonl", "-m", "m", "--known", "links.csv").stdout
    (tmp_path / "known.csv").write_text("id,record_id\n299,0\n", encoding="utf-8")  # only training has this id
    run("align", "test.jsonl", "--train", "train.jsonl", "--known", "known.csv")
    assert "not among its candidates" in run("align", "test.jsonl", "--known", "known.csv", status=2).stderr
    (tmp_path / "new.txt").write_text("sold 30 kites today\n", encoding="utf-8")
    run("parse", "new.txt", "-m", "m", "-o", "parsed.jsonl")
    (tmp_path / "meant.jsonl").write_text(
        '{"id": 0, "record": {"type": "t2", "item": "K", "units": 30}}', encoding="utf-8"
    )
    assert json.loads(run("evaluate", "parsed.jsonl", "--gold", "meant.jsonl").stdout)["accuracy"] == 100
    (tmp_path / "bad.jsonl").write_text('{"text": "a", "records": []}\n{"text": 3, "records": []}', encoding="utf-8")
    assert 'bad.jsonl, line 2: "text" must be' in run("align", "bad.jsonl", status=2).stderr
    assert "is for learning" in run("align", "test.jsonl", "-m", "m", "--method", "arank", status=2).stderr


def tables(folder, texts, records):
    for name, content in (("t.csv", texts), ("r.csv", records)):
        (folder / name).write_text(content, encoding="utf-8")
    return folder / "t.csv", folder / "r.csv"


def test_a_join_matches_the_cross_product(tmp_path):
    draw = random.Random(0)
    texts = [(draw.choice(["a", "b", ""]), draw.randint(0, 200)) for _ in range(100)]
    records = [
        (draw.choice(["a", "b", ""]), start := draw.randint(0, 200), start + draw.choice([0, 0, 1, 3, 8, 150]))
        for _ in range(200)
    ]
    paths = tables(
        tmp_path,
        "Game,at,text\n" + "\n".join(f"{key},{time},hello" for key, time in texts),
        "match;from;to\n" + "\n".join(";".join(map(str, record)) for record in records),
    )
    join = join_tables(*paths, on=["game=match"], time="at=to", start="from", before=5, after=2)
    assert [scenario.record_ids for scenario in join.scenarios] == [
        [
            n
            for n, (other, start, end) in enumerate(records)
            if key and key == other and start <= time + 2 and end >= time - 5
        ]
        for key, time in texts
    ]


def test_numbers_as_spreadsheets_write_them(tmp_path):
    paths = tables(tmp_path, "time,text\n1.5,hello", "time;kg\n0,5;10,5\n1,5;2e+01\n1,6;3")
    (scenario,) = join_tables(*paths, time="time").scenarios
    schema = infer_schema([scenario], ignore=["time"])
    assert [schema.facts(record).numbers for record in scenario.records] == [(("kg", 10.5),), (("kg", 20),)]


def test_of_identical_records_the_nearest_is_taken(run, tmp_path):
    tables(tmp_path, "time,text\n10,the pump failed", "time,ref,part\n6,r1,pump\n9,r2,pump\n12,r3,pump\n9,r4,valve")
    result = run("align", "t.csv", "--records", "r.csv", "--time", "time", "--after", 5, "--record-id", "ref")
    assert json.loads(result.stdout)["aligned"] == ["r2"]


@pytest.mark.parametrize(
    ("said", "happened", "message"),
    [
        ("2026-03-02 08:00", "2026-03-02 08:00", "needs a unit"),
        ("2026-03-02T08:00Z", "2026-03-02 08:00", "with no zone"),
        ("03/04/2025", "1", r"t.csv, line 2: '03/04/2025' could .*--date-order"),
        ("100", "1", "No text has a candidate"),
    ],
)
def test_a_bad_join_names_the_cause(tmp_path, said, happened, message):
    with pytest.raises(InputError, match=message):
        join_tables(*tables(tmp_path, f"time,text\n{said},hello", f"time,v\n{happened},x"), time="time")


def test_robocup(data):
    files = [data / f"robocup/{year}.jsonl" for year in range(2001, 2005)]
    games = [[json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()] for path in files]
    answers = [
        line for path in files for line in Aligner().fit([other for other in files if other != path]).align(path)
    ]
    assert f1(answers, [scenario for game in games for scenario in game]) >= 89
    assert min(f1(Aligner().fit_align(game), game) for game in games) >= 86  # half of one game is small talk


def test_past_a_size_it_learns_from_a_sample_and_aligns_the_rest_in_order(monkeypatch):
    monkeypatch.setattr("tuplet.records.portions._MOST_LEARNT", 6000)
    monkeypatch.setattr("tuplet.records.portions._LINKS_AT_ONCE", 500)
    scenarios = [
        {"text": [f"saw w{n % 7}x", ""][: 1 + n % 2], "records": [{"v": f"v{n % 7}"}, {"v": f"v{(n % 6 + n + 1) % 7}"}]}
        for n in range(1000)
    ]
    results = (aligner := Aligner()).fit_align(scenarios, [(999, 0, 1)])
    assert aligner.training["scenarios"] < 400
    assert [(r["id"], r["line"]) for r in results] == [(n, line) for n in range(1000) for line in range(1 + n % 2)]
    assert all(r["aligned"] == [0] * (1 - r["line"]) for r in results[:-2])
    assert 1 in results[-2]["aligned"]
    assert [results.layout.json(result) for result in results] == [json.dumps(result) for result in results]


def test_a_few_dozen_lines_are_enough_to_abstain():
    """A line about other records is not forced onto the candidate that shares a word with it."""
    draw, scenarios = random.Random(0), []
    for number in range(60):
        moves = [(draw.choice(list(GOODS.values())), *draw.sample(list(DEPOTS.values()), 2)) for _ in range(3)]
        records = [{"type": "move", "item": item, "from": start, "to": end} for item, start, end in moves[:2]]
        gold = [] if number % 4 == 0 else [0]
        text = "{} moved from {} to {}".format(*moves[0 if gold else 2])
        scenarios.append({"text": text, "records": records, "gold": gold})
    answers = Aligner().fit_align(scenarios)
    assert sum(not answer["aligned"] for answer in answers[::4]) >= 12
    assert f1(answers, scenarios) > 93


def test_parse_gives_no_record_for_a_line_about_something_else(aligner):
    lines = ["lunch was late", "Nice weather today", "we went to the cinema", "Bob says he moved the kites to harbour"]
    *others, moved = aligner.parse(lines)
    assert others == [[], [], []]
    assert moved[0]["record"] == {"type": "t1", "item": "K", "to": "t"}


@pytest.mark.parametrize("method", ["mixture", "arank"])
def test_the_order_of_the_file_changes_nothing(method):
    draw, scenarios = random.Random(0), warehouse(150)
    for scenario in scenarios:
        scenario["records"] = [record | {"ref": f"r {n}"} for n, record in enumerate(scenario["records"])]
    shuffled = [s | {"records": draw.sample(s["records"], 4)} for s in draw.sample(scenarios, len(scenarios))]

    def probabilities(given):
        results = Aligner(method, record_id="ref", ignore=["ref"]).fit_align(given)
        return {
            (r["id"], c["id"]): (c["probability"], c["id"] in r["aligned"]) for r in results for c in r["candidates"]
        }

    assert probabilities(shuffled) == probabilities(scenarios)


def test_learning_earns_no_trust_from_unrelated_texts():
    related = warehouse(400)
    unrelated = [scenario | {"text": other["text"]} for scenario, other in zip(related, warehouse(400, 1), strict=True)]
    assert Aligner().fit(related).trust > 0.5
    (aligner := Aligner()).fit_align(unrelated)
    assert aligner.trust < 0.1
    assert aligner.summary.linked < 20


def test_the_scorer_alone_needs_no_compiler(python):
    code = "import sys, tuplet; tuplet.align(*sys.argv[1:]); print('numba' in sys.modules, 'sklearn' in sys.modules)"
    assert python(code, EXAMPLES / "notes.csv", EXAMPLES / "events.csv").split() == ["False", "False"]

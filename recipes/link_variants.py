"""Variants of a set with gold, so that the scorer cannot tie a set's wording to how many links its lines have."""

from collections.abc import Callable, Container
from random import Random

from recipes.generated_links import Scenario
from tuplet.parallel.maps import batched

_FEWEST_LINKS = 5  # of a variant that is kept


def variants(scenarios: list[Scenario], draw: Random) -> list[list[Scenario]]:
    """Seven sets with other lines or records, four tiny samples, and two sets that pool all the records."""
    whole = [with_list_of_lines(scenario) for scenario in scenarios]
    changed = [
        _with_lines(whole, lambda n_links: n_links > 0),
        _with_lines(whole, lambda n_links: n_links < 2),
        _with_lines(whole, lambda n_links: n_links > 1),
        [_without_some_answers(scenario, draw) for scenario in whole],
        [_with_few_rivals(scenario, draw) for scenario in whole],
        [_with_one_record_a_line(scenario, draw) for scenario in whole],
        [_without_some_answers(_with_one_record_a_line(scenario, draw), draw) for scenario in whole],
    ]
    sets = [_sample(variant, 300, draw) for variant in changed]
    sets += [_sample(whole, 10, draw) for _ in range(4)]
    sets += [[_pooled(_sample(whole, 200, draw), together, draw)] for together in (2, 5)]
    return [variant for variant in sets if _count_links(variant) >= _FEWEST_LINKS]


def with_list_of_lines(scenario: Scenario) -> Scenario:
    """The scenario, with a list of lines as its text, and a list of records for each line as its gold."""
    if isinstance(scenario["text"], list):
        return scenario
    return scenario | {"text": [scenario["text"]], "gold": [scenario["gold"]]}


def _with_lines(scenarios: list[Scenario], is_wanted: Callable[[int], bool]) -> list[Scenario]:
    """The scenarios, with only the lines whose number of links is wanted."""
    changed = []
    for scenario in scenarios:
        kept = [line for line, records in enumerate(scenario["gold"]) if is_wanted(len(records))]
        if kept:
            text = [scenario["text"][line] for line in kept]
            gold = [scenario["gold"][line] for line in kept]
            changed.append(scenario | {"text": text, "gold": gold})
    return changed


def _without_some_answers(scenario: Scenario, draw: Random) -> Scenario:
    """Two lines in five lose their records."""
    removed = set()
    for records in scenario["gold"]:
        if draw.random() < 0.4:
            removed.update(records)
    return _without_records(scenario, removed)


def _with_few_rivals(scenario: Scenario, draw: Random) -> Scenario:
    """Only three in ten of the records that no line describes are kept."""
    linked = set().union(*scenario["gold"])
    rivals = [record for record in range(len(scenario["records"])) if record not in linked]
    return _without_records(scenario, {record for record in rivals if draw.random() >= 0.3})


def _with_one_record_a_line(scenario: Scenario, draw: Random) -> Scenario:
    linked = set().union(*scenario["gold"])
    kept = {draw.choice(records) for records in scenario["gold"] if records}
    return _without_records(scenario, linked - kept)


def _without_records(scenario: Scenario, removed: Container[int]) -> Scenario:
    kept = [record for record in range(len(scenario["records"])) if record not in removed]
    gold = []
    for records in scenario["gold"]:
        gold.append([kept.index(record) for record in records if record not in removed])
    return scenario | {"records": [scenario["records"][record] for record in kept], "gold": gold}


def _pooled(scenarios: list[Scenario], together: int, draw: Random) -> Scenario:
    """One scenario of long lines and long records, each made by joining `together` unrelated ones."""
    distinct = {repr(record): record for scenario in scenarios for record in scenario["records"]}
    records = draw.sample(list(distinct.values()), min(len(distinct), 200 * together))
    pooled_numbers = {repr(record): number // together for number, record in enumerate(records)}
    bodies = [" ".join(map(str, record.values())) for record in records]
    pooled_records = [{"body": ". ".join(chunk)} for chunk in batched(bodies, together)]

    lines = []
    for scenario in scenarios:
        for line, linked in zip(scenario["text"], scenario["gold"], strict=True):
            keys = [repr(scenario["records"][record]) for record in linked]
            lines.append((line, {pooled_numbers[key] for key in keys if key in pooled_numbers}))
    draw.shuffle(lines)

    text, gold = [], []
    for chunk in batched(lines, together):
        chunk_lines, chunk_gold = zip(*chunk, strict=True)
        text.append(" ".join(chunk_lines))
        gold.append(sorted(set().union(*chunk_gold)))
    return {"text": text, "gold": gold, "records": pooled_records}


def _sample(scenarios: list[Scenario], n_lines: int, draw: Random) -> list[Scenario]:
    """Random scenarios, until they have this many lines."""
    sample = []
    for scenario in draw.sample(scenarios, len(scenarios)):
        if n_lines <= 0:
            break
        sample.append(scenario)
        n_lines -= len(scenario["text"])
    return sample


def _count_links(scenarios: list[Scenario]) -> int:
    return sum(len(records) for scenario in scenarios for records in scenario["gold"])

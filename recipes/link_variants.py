"""Variants of a set with gold, so that the scorer cannot tie a set's wording to how many links its lines have."""

from tuplet.parallel.maps import batched


def variants(scenarios, draw):
    """Seven that change the lines or the records, four tiny samples, and two that pool all the records."""
    whole = [s if isinstance(s["text"], list) else s | {"text": [s["text"]], "gold": [s["gold"]]} for s in scenarios]

    def without_some_answers(scenario):
        gone = {record for ids in scenario["gold"] if draw.random() < 0.4 for record in ids}
        return _with_records(scenario, lambda record: record not in gone)

    def with_few_rivals(scenario):
        linked = set().union(*scenario["gold"])
        return _with_records(scenario, lambda record: record in linked or draw.random() < 0.3)

    def with_one_record_a_line(scenario):
        gone = set().union(*scenario["gold"]) - {draw.choice(ids) for ids in scenario["gold"] if ids}
        return _with_records(scenario, lambda record: record not in gone)

    changed = [
        _with_lines(whole, lambda links: links > 0),
        _with_lines(whole, lambda links: links < 2),
        _with_lines(whole, lambda links: links > 1),
        list(map(without_some_answers, whole)),
        list(map(with_few_rivals, whole)),
        list(map(with_one_record_a_line, whole)),
        list(map(without_some_answers, map(with_one_record_a_line, whole))),
    ]
    samples = [_sample(variant, 300, draw) for variant in changed] + [_sample(whole, 10, draw) for _ in range(4)]
    samples += [_pooled(_sample(whole, 200, draw), together, draw) for together in (2, 5)]
    return [sample for sample in samples if sum(len(ids) for s in sample for ids in s["gold"]) >= 5]


def _pooled(scenarios, together, draw):
    """One scenario of long texts and long records, each made of several unrelated ones."""
    records = list({repr(record): record for scenario in scenarios for record in scenario["records"]}.values())
    records = draw.sample(records, min(len(records), 200 * together))
    places = {repr(record): number // together for number, record in enumerate(records)}
    lines = [
        (line, {places.get(repr(scenario["records"][record])) for record in ids} - {None})
        for scenario in scenarios
        for line, ids in zip(scenario["text"], scenario["gold"], strict=True)
    ]
    draw.shuffle(lines)
    bodies = [" ".join(map(str, record.values())) for record in records]
    return [
        {
            "text": [" ".join(line for line, _ in some) for some in batched(lines, together)],
            "gold": [sorted(set().union(*(ids for _, ids in some))) for some in batched(lines, together)],
            "records": [{"body": ". ".join(some)} for some in batched(bodies, together)],
        }
    ]


def _with_lines(scenarios, wanted):
    """With only the lines whose number of links is `wanted`."""
    changed = []
    for scenario in scenarios:
        kept = [line for line, ids in enumerate(scenario["gold"]) if wanted(len(ids))]
        if kept:
            changed.append(scenario | {key: [scenario[key][line] for line in kept] for key in ("text", "gold")})
    return changed


def _with_records(scenario, wanted):
    kept = [record for record in range(len(scenario["records"])) if wanted(record)]
    gold = [[kept.index(record) for record in ids if record in kept] for ids in scenario["gold"]]
    return scenario | {"records": [scenario["records"][record] for record in kept], "gold": gold}


def _sample(scenarios, lines, draw):
    sample = []
    for scenario in draw.sample(scenarios, len(scenarios)):
        if lines <= 0:
            break
        sample.append(scenario)
        lines -= len(scenario["text"])
    return sample

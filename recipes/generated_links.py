"""Invented scenarios with gold, for kinds of data that the public sets lack: amounts, catalogues, logs and lists.

Their names and nouns are random syllables, so that they can teach nothing about any real word. Each kind is a function
that first draws the habits of a set, and then `count` lines. A change in the order of the draws changes the scorer.
"""

import random
import string
from collections.abc import Iterable
from itertools import accumulate
from typing import Any

Record = dict[str, Any]
Scenario = dict[str, Any]  # "text", "records", and "gold", which has the places of the records that the text describes

_ONSETS = "b c d f g h k l m n p r s t v w br cl st tr sh ch pl gr".split()
_VOWELS = "a e i o u a e i o ea ou".split()
_CODAS = ["", "", "", "n", "r", "l", "s", "t", "ck", "m"]
_GRAMMAR = "the a of to and in for was is with on at it by we from that".split()
_SET_SIZES = [8, 8, 8, 30, 30, 150, 150, 150, 150, 150, 300, 300]  # some are tiny, as a first try often is


class World:
    """A source of random choices, and an invented vocabulary whose words are drawn by Zipf's law."""

    def __init__(self, seed: str) -> None:
        self.draw = random.Random(seed)
        self.lexicon = self.words(3000)
        self._weights = list(accumulate(1 / (rank + 10) for rank in range(len(self.lexicon))))

    def word(self) -> str:
        """A new word."""
        n_syllables = self.draw.choice([1, 2, 2, 2, 3])
        return "".join(self.draw.choice(sounds) for sounds in [_ONSETS, _VOWELS, _CODAS] * n_syllables)

    def words(self, count: int) -> list[str]:
        """New words, all different."""
        distinct = dict.fromkeys(self.word() for _ in range(2 * count + 5))
        return list(distinct)[:count]

    def phrase(self, shortest: int, longest: int) -> list[str]:
        """Words of the vocabulary."""
        return self.draw.choices(self.lexicon, cum_weights=self._weights, k=self.draw.randint(shortest, longest))

    def filler(self, longest: int) -> list[str]:
        """Words of the vocabulary and English function words, up to `longest` of each."""
        return self.phrase(0, longest) + self.draw.choices(_GRAMMAR, k=self.draw.randint(0, longest))

    def chance(self, probability: float) -> bool:
        return self.draw.random() < probability

    def code(self) -> str:
        """A part number."""
        letters = "".join(self.draw.choices(string.ascii_uppercase, k=self.draw.randint(2, 4)))
        return f"{letters}-{self.draw.randint(10, 9999)}{self.draw.choice(['', '', 'B', 'W', 'XL'])}"

    def written(self, word: str) -> str:
        """A word as a person might write it: mostly as it is, else inflected or mistyped."""
        if self.chance(0.12):
            return word + self.draw.choice(["s", "ed", "ing"])
        if self.chance(0.04) and len(word) > 5:
            cut = self.draw.randrange(1, len(word))
            return word[:cut] + word[cut + 1 :]
        return word

    def sentence(self, phrases: Iterable[object], longest_filler: int) -> str:
        """The phrases and some filler, in random order."""
        parts = [*phrases, *self.filler(longest_filler)]
        self.draw.shuffle(parts)
        return " ".join(map(str, parts))


def _about_the_first(text: str, records: list[Record], is_missing: bool) -> Scenario:
    """A scenario whose text describes the first record, which may be missing from its candidates."""
    if is_missing:
        return {"text": text, "records": records[1:], "gold": []}
    return {"text": text, "records": records, "gold": [0]}


def _one_for_each(lines: list[str], records: list[Record], n_missing: int) -> Scenario:
    """A scenario whose i-th line describes the i-th record. The first few records are missing from its candidates."""
    gold = [[line - n_missing] if line >= n_missing else [] for line in range(len(lines))]
    return {"text": lines, "records": records[n_missing:], "gold": gold}


def amounts(world: World, count: int) -> list[Scenario]:
    """Notes that quote one payment of a day, among others that are close to it."""
    draw = world.draw
    payees = world.words(40)
    sign = draw.choice([1, 1, -1])
    has_payees = world.chance(0.6)
    naming_rate = draw.random()
    missing_rate = draw.choice([0, 0.1, 0.3])

    scenarios = []
    for _ in range(count):
        base = draw.choice([10, 50, 900, 40_000]) * draw.uniform(0.3, 1)
        spread = draw.choice([1, base])
        records: list[Record] = []
        for _ in range(draw.randint(3, 12)):
            records.append({"amount": sign * round(base + draw.random() * spread, 2)})
        if has_payees:
            for record in records:
                record["payee"] = draw.choice(payees)

        amount = abs(records[0]["amount"])
        is_rounded = spread > 100 and world.chance(0.15)
        phrases = [round(amount) if is_rounded else f"{amount:.2f}"]
        if has_payees and world.chance(naming_rate):
            phrases.append(records[0]["payee"])
        text = world.sentence(phrases, 4)
        scenarios.append(_about_the_first(text, records, is_missing=world.chance(missing_rate)))
    return scenarios


def events(world: World, count: int) -> list[Scenario]:
    """Remarks on one or two events of a log. Other events share their type or their things."""
    draw = world.draw
    types = world.words(draw.randint(4, 12))
    things = world.words(draw.randint(8, 60))
    if world.chance(0.4):
        things = [f"{draw.choice(things[:2])}{number}" for number in range(len(things))]
    arities = {event_type: draw.choice([1, 1, 2, 2, 3]) for event_type in types}
    verbs = {event_type: event_type if world.chance(0.7) else world.word() for event_type in types}
    missing_rate = draw.choice([0.05, 0.15, 0.3])
    double_rate = draw.choice([0, 0.1, 0.3])
    most_events = draw.choice([3, 6, 20])

    def event(among: list[str]) -> Record:
        event_type = draw.choice(types)
        record: Record = {"type": event_type}
        for place, thing in enumerate(draw.sample(among, arities[event_type])):
            record[f"thing{place}"] = thing
        if event_type == types[0]:
            record["count"] = draw.randint(2, 300)
        return record

    scenarios = []
    for _ in range(count):
        at_hand = draw.sample(things, draw.randint(4, 8))
        drawn = [event(at_hand) for _ in range(draw.randint(1, most_events))]
        records = list({repr(record): record for record in drawn}.values())
        n_described = 2 if world.chance(double_rate) else 1
        described = records[:n_described]
        gold = list(range(len(described)))
        if world.chance(missing_rate):
            gold = []
            other_event = event(things)
            described = [other_event] if world.chance(0.5) else []

        phrases = []
        for record in described:
            phrases.append(world.written(verbs[record["type"]]))
            phrases += [value for field, value in record.items() if field != "type" and world.chance(0.9)]
        scenarios.append({"text": world.sentence(phrases, 4) or "well", "records": records, "gold": gold})
    return scenarios


def lists(world: World, count: int) -> list[Scenario]:
    """Lines that name any number of items."""
    draw = world.draw
    n_names = draw.choice([20, 200])
    names = [" ".join(world.words(draw.choice([1, 1, 2]))) for _ in range(n_names)]
    field = draw.choice(["item", "item", "type"])

    scenarios = []
    for _ in range(count):
        items = draw.sample(names, draw.randint(2, 18))
        n_named = draw.randint(0, min(len(items), 10))
        text = world.sentence([world.written(item) for item in items[:n_named]], 4) or "well"
        scenarios.append({"text": text, "records": [{field: item} for item in items], "gold": list(range(n_named))})
    return scenarios


def orders(world: World, count: int) -> list[Scenario]:
    """Messages that quote an order's number, and perhaps little else of it."""
    draw = world.draw
    states = world.words(4)
    first_order = draw.randint(1000, 90_000)
    has_prefix = world.chance(0.5)
    other_fields = world.words(draw.choice([0, 2, 6]))
    values = {field: world.words(draw.randint(3, 50)) for field in other_fields}

    scenarios = []
    for number in range(count):
        records = []
        for offset in range(draw.randint(3, 9)):
            order = first_order + 10 * number + offset
            record = {"order_id": f"AX-{order}" if has_prefix else order, "state": draw.choice(states)}
            records.append(record | {field: draw.choice(values[field]) for field in other_fields})
        order_id, *details = records[0].values()
        quoted = [detail for detail in details if world.chance(0.4)]
        text = world.sentence([order_id, *quoted], 5)
        scenarios.append(_about_the_first(text, records, is_missing=world.chance(0.1)))
    return scenarios


def cells(world: World, count: int) -> list[Scenario]:
    """Sentences that give a few readings of one or two things, beside those things' other readings."""
    draw = world.draw
    measures = world.words(draw.randint(4, 9))
    largest = {measure: draw.choice([9, 40, 300]) for measure in measures}
    wording = {measure: measure if world.chance(0.5) else world.word() for measure in measures}

    scenarios = []
    for _ in range(count):
        things = [" ".join(world.words(2)) for _ in range(draw.randint(2, 4))]
        records, phrases, gold = [], [], []
        for place, thing in enumerate(things):
            is_named = place == 0 or world.chance(0.15)
            name = draw.choice([thing, thing, thing.split()[1]])
            if is_named:
                phrases.append(name)
            for measure in measures:
                reading = draw.randint(0, largest[measure])
                if is_named and world.chance(0.4):
                    gold.append(len(records))
                    phrases.append(f"{reading} {wording[measure]}")
                records.append({"thing": thing, "type": measure, "reading": reading})
        scenarios.append({"text": world.sentence(phrases, 6), "records": records, "gold": gold})
    return scenarios


def summaries(world: World, count: int) -> list[Scenario]:
    """Free text that retells one or two longer free texts in partly the same words."""
    draw = world.draw
    length = draw.choice([8, 20, 60])
    quoting_rate = draw.uniform(0.2, 0.5)

    scenarios = []
    for _ in range(count):
        topic = world.phrase(2, length // 2)
        bodies = []
        for _ in range(draw.randint(5, 25)):
            bodies.append(world.phrase(length // 2, length) + draw.sample(topic, len(topic) // 2))
        gold = list(range(draw.choice([0, 1, 1, 1, 1, 1, 2])))
        phrases = []
        for record in gold:
            phrases += [world.written(word) for word in bodies[record] if world.chance(quoting_rate)]
        records = [{"body": world.sentence(body, length // 3)} for body in bodies]
        text = world.sentence([*phrases, draw.choice(topic)], length // 2)
        scenarios.append({"text": text, "records": records, "gold": gold})
    return scenarios


def catalogue(world: World, count: int) -> list[Scenario]:
    """Another shop's listings of a catalogue's products."""
    draw = world.draw
    products = _products(world, at_least=5 * count + 300)
    n_missing = round(count * draw.choice([0, 0.15, 0.4]))
    quoting_rate = draw.uniform(0.6, 1)
    longest_filler = draw.choice([1, 4, 20])

    lines = []
    for product in products[:count]:
        words = [product["brand"]]
        for word in product["name"].split():
            if world.chance(quoting_rate):
                is_code = "-" in word
                words.append(word.replace("-", "") if is_code else world.written(word))
        words += [word for word in product["about"].split() if world.chance(0.3)]
        words += world.filler(longest_filler)
        lines.append(" ".join(words))
    return [_one_for_each(lines, products, n_missing)]


def _products(world: World, at_least: int) -> list[Record]:
    """Products in random order. They come in families, whose members differ in a word or a code."""
    draw = world.draw
    brands = world.words(40)
    colours = world.words(10)
    code_rate = draw.choice([0, 0.5, 0.9])
    longest_blurb = draw.choice([0, 10, 30])
    longest_name = draw.choice([3, 6, 10])

    products: list[Record] = []
    while len(products) < at_least:
        brand = draw.choice(brands)
        family = world.phrase(2, longest_name)
        blurb = world.filler(longest_blurb)
        for _ in range(draw.choice([1, 1, 2, 4])):
            name = [*family, *world.phrase(0, 2), draw.choice(colours)]
            if world.chance(code_rate):
                name.append(world.code())
            about = blurb + world.filler(longest_blurb // 3)
            price = round(draw.uniform(5, 900), 2)
            products.append({"brand": brand, "name": " ".join(name), "about": " ".join(about), "price": price})
    draw.shuffle(products)
    return products


def mentions(world: World, count: int) -> list[Scenario]:
    """Short messages that give just enough of a few fields to find one record of a long table."""
    draw = world.draw
    fields = world.words(draw.randint(1, 5))
    values = {field: world.words(draw.choice([5, 40, 400])) for field in fields}
    owners = world.words(500)
    records = []
    for _ in range(5 * count + 1500):
        record: Record = {"owner": draw.choice(owners), "title": " ".join(world.phrase(2, 6)), "code": world.code()}
        record |= {field: draw.choice(values[field]) for field in fields}
        record["n"] = draw.randint(1, 9999)
        records.append(record)
    n_missing = round(count * draw.choice([0, 0.1, 0.3]))
    openings = [world.filler(4) for _ in range(6)]

    lines = []
    for record in records[:count]:
        owner, code = record["owner"], record["code"]
        title = [world.written(word) for word in record["title"].split()]
        identifying = draw.choice([[code], [owner, *title[:2]], [owner, *title], [*title, code]])
        details = [record[field] for field in fields if world.chance(0.3)]
        lines.append(" ".join([*draw.choice(openings), *identifying, *details, *world.filler(2)]))
    return [_one_for_each(lines, records, n_missing)]


def contacts(world: World, count: int) -> list[Scenario]:
    """Notes that name someone by a part of their name, or of their firm's."""
    draw = world.draw
    first_names = world.words(30)
    suffixes = ["", *world.words(4)]
    missing_rate = draw.choice([0.1, 0.25])

    scenarios = []
    for _ in range(count):
        people = [(draw.choice(first_names), *world.words(2)) for _ in range(draw.randint(3, 20))]
        records = []
        for first, last, firm in people:
            records.append({"name": f"{first} {last}", "firm": f"{firm} {draw.choice(suffixes)}"})
        first, last, firm = people[0]
        named = draw.choice([[last], [last, firm], [first, firm], [firm], [f"{first} {last}"]])
        is_missing = world.chance(missing_rate)
        text = world.sentence(map(world.written, named), 5)
        scenarios.append(_about_the_first(text, records, is_missing))
    return scenarios


def documents(world: World, count: int) -> list[Scenario]:
    """Long texts, each on the subjects of a few long documents, with which it shares only those subjects' terms."""
    draw = world.draw
    n_subjects = draw.randint(10, 60)
    subject_terms = [world.words(draw.randint(3, 12)) for _ in range(n_subjects)]
    longest_filler = draw.choice([30, 80])
    most_subjects = draw.choice([1, 2, 4])
    n_records = draw.randint(30, 150)

    def document(subjects: list[int]) -> str:
        words = []
        for subject in subjects:
            words += [world.written(word) for word in subject_terms[subject] if world.chance(0.5)]
        words += draw.choice(subject_terms)[:2]  # a passing mention
        return world.sentence(words, longest_filler) or "well"

    record_subjects = [draw.randrange(2 * n_subjects) for _ in range(n_records)]  # half are none of the subjects
    records = []
    for subject in record_subjects:
        subjects = [subject] if subject < n_subjects else []
        records.append({"name": world.word(), "body": document(subjects)})

    line_subjects = [draw.sample(range(n_subjects), draw.randint(1, most_subjects)) for _ in range(min(count, 60))]
    lines, gold = [], []
    for subjects in line_subjects:
        lines.append(document(subjects))
        gold.append([record for record, subject in enumerate(record_subjects) if subject in subjects])
    return [{"text": lines, "records": records, "gold": gold}]


KINDS = {
    make.__name__: make
    for make in (amounts, events, lists, orders, cells, summaries, catalogue, mentions, contacts, documents)
}


def generated_sets() -> dict[str, list[list[Scenario]]]:
    """For each kind, several sets, each with its own vocabulary and habits."""
    sets = {}
    for name, make in KINDS.items():
        sets[name] = [make(World(f"{name} {seed}"), size) for seed, size in enumerate(_SET_SIZES)]
    return sets

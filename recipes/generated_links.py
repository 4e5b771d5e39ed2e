"""Invented scenarios with gold, for kinds of data that the public sets lack: amounts, catalogues, logs and lists.

Their names and nouns are random syllables, so that they can teach nothing about any real word.
"""

import random
import string
from itertools import accumulate

_ONSETS = "b c d f g h k l m n p r s t v w br cl st tr sh ch pl gr".split()
_VOWELS = "a e i o u a e i o ea ou".split()
_CODAS = ["", "", "", "n", "r", "l", "s", "t", "ck", "m"]
_GRAMMAR = "the a of to and in for was is with on at it by we from that".split()


class World:
    """A vocabulary, whose words are drawn with Zipf's law."""

    def __init__(self, seed):
        self.draw = random.Random(seed)
        self.lexicon = self.words(3000)
        self._weights = list(accumulate(1 / (rank + 10) for rank in range(len(self.lexicon))))

    def word(self):
        syllables = self.draw.choice([1, 2, 2, 2, 3])
        return "".join(self.draw.choice(part) for _ in range(syllables) for part in (_ONSETS, _VOWELS, _CODAS))

    def words(self, count):
        return list(dict.fromkeys(self.word() for _ in range(2 * count + 5)))[:count]

    def phrase(self, shortest, longest):
        return self.draw.choices(self.lexicon, cum_weights=self._weights, k=self.draw.randint(shortest, longest))

    def filler(self, longest):
        return self.phrase(0, longest) + self.draw.choices(_GRAMMAR, k=self.draw.randint(0, longest))

    def chance(self, probability):
        return self.draw.random() < probability

    def code(self):
        letters = "".join(self.draw.choices(string.ascii_uppercase, k=self.draw.randint(2, 4)))
        return f"{letters}-{self.draw.randint(10, 9999)}{self.draw.choice(['', '', 'B', 'W', 'XL'])}"

    def written(self, word):
        """A word as a person might write it: mostly as it is, else inflected or mistyped."""
        if self.chance(0.12):
            return word + self.draw.choice(["s", "ed", "ing"])
        if self.chance(0.04) and len(word) > 5:
            cut = self.draw.randrange(1, len(word))
            return word[:cut] + word[cut + 1 :]
        return word

    def sentence(self, phrases, longest_filler):
        parts = [*phrases, *self.filler(longest_filler)]
        self.draw.shuffle(parts)
        return " ".join(map(str, parts))


def amounts(world, count):
    """Notes that quote one payment of a day, among others that are close to it."""
    draw, scenarios = world.draw, []
    payees, sign = world.words(40), draw.choice([1, 1, -1])
    has_payee, names_payee, strays = world.chance(0.6), draw.random(), draw.choice([0, 0.1, 0.3])
    for _ in range(count):
        base = draw.choice([10, 50, 900, 40_000]) * draw.uniform(0.3, 1)
        spread = draw.choice([1, base])
        records = [{"amount": sign * round(base + draw.random() * spread, 2)} for _ in range(draw.randint(3, 12))]
        for record in records if has_payee else []:
            record["payee"] = draw.choice(payees)
        amount = abs(records[0]["amount"])
        phrases = [round(amount) if spread > 100 and world.chance(0.15) else f"{amount:.2f}"]
        if has_payee and world.chance(names_payee):
            phrases.append(records[0]["payee"])
        text = world.sentence(phrases, 4)
        if world.chance(strays):
            scenarios.append({"text": text, "records": records[1:], "gold": []})
        else:
            scenarios.append({"text": text, "records": records, "gold": [0]})
    return scenarios


def events(world, count):
    """Remarks on one or two events of a log. Other events share their kind or their things."""
    draw, scenarios = world.draw, []
    kinds, things = world.words(draw.randint(4, 12)), world.words(draw.randint(8, 60))
    if world.chance(0.4):
        things = [f"{draw.choice(things[:2])}{number}" for number in range(len(things))]
    arity = {kind: draw.choice([1, 1, 2, 2, 3]) for kind in kinds}
    verbs = {kind: kind if world.chance(0.7) else world.word() for kind in kinds}
    strays, doubles, most = draw.choice([0.05, 0.15, 0.3]), draw.choice([0, 0.1, 0.3]), draw.choice([3, 6, 20])

    def event(at_hand):
        kind = draw.choice(kinds)
        record = {"type": kind} | {f"thing{n}": thing for n, thing in enumerate(draw.sample(at_hand, arity[kind]))}
        if kind == kinds[0]:
            record["count"] = draw.randint(2, 300)
        return record

    for _ in range(count):
        at_hand = draw.sample(things, draw.randint(4, 8))
        records = list(
            {repr(record): record for record in (event(at_hand) for _ in range(draw.randint(1, most)))}.values()
        )
        gold = [0, 1][: min(len(records), 1 + world.chance(doubles))]
        described = [records[number] for number in gold]
        if world.chance(strays):
            gold, described = [], [event(things)] * world.chance(0.5)
        phrases = []
        for record in described:
            phrases.append(world.written(verbs[record["type"]]))
            phrases += [value for field, value in record.items() if field != "type" and world.chance(0.9)]
        scenarios.append({"text": world.sentence(phrases, 4) or "well", "records": records, "gold": gold})
    return scenarios


def lists(world, count):
    """Lines that name any number of items."""
    draw, scenarios = world.draw, []
    names = [" ".join(world.words(draw.choice([1, 1, 2]))) for _ in range(draw.choice([20, 200]))]
    field = draw.choice(["item", "item", "type"])
    for _ in range(count):
        items = draw.sample(names, draw.randint(2, 18))
        named = draw.randint(0, min(len(items), 10))
        text = world.sentence([world.written(item) for item in items[:named]], 4) or "well"
        scenarios.append({"text": text, "records": [{field: item} for item in items], "gold": list(range(named))})
    return scenarios


def orders(world, count):
    """Messages that quote an order's number, and perhaps little else of it."""
    draw, scenarios = world.draw, []
    states, first, coded = world.words(4), draw.randint(1000, 90_000), world.chance(0.5)
    others = {field: world.words(draw.randint(3, 50)) for field in world.words(draw.choice([0, 2, 6]))}
    for number in range(count):
        records = []
        for offset in range(draw.randint(3, 9)):
            order = first + 10 * number + offset
            record = {"order_id": f"AX-{order}" if coded else order, "state": draw.choice(states)}
            records.append(record | {field: draw.choice(values) for field, values in others.items()})
        order, *details = records[0].values()
        text = world.sentence([order, *(detail for detail in details if world.chance(0.4))], 5)
        stray = world.chance(0.1)
        scenarios.append({"text": text, "records": records[stray:], "gold": [0] * (not stray)})
    return scenarios


def cells(world, count):
    """Sentences that give a few readings of one or two things, beside those things' other readings."""
    draw, scenarios = world.draw, []
    measures = {measure: draw.choice([9, 40, 300]) for measure in world.words(draw.randint(4, 9))}
    spoken = {measure: measure if world.chance(0.5) else world.word() for measure in measures}
    for _ in range(count):
        things = [" ".join(world.words(2)) for _ in range(draw.randint(2, 4))]
        records, phrases, gold = [], [], []
        for place, thing in enumerate(things):
            is_named = place == 0 or world.chance(0.15)
            phrases += [draw.choice([thing, thing, thing.split()[1]])] * is_named
            for measure, largest in measures.items():
                records.append({"thing": thing, "type": measure, "reading": draw.randint(0, largest)})
                if is_named and world.chance(0.4):
                    gold.append(len(records) - 1)
                    phrases.append(f"{records[-1]['reading']} {spoken[measure]}")
        scenarios.append({"text": world.sentence(phrases, 6), "records": records, "gold": gold})
    return scenarios


def summaries(world, count):
    """Free text that retells one or two longer free texts in partly the same words."""
    draw, scenarios = world.draw, []
    length, kept = draw.choice([8, 20, 60]), draw.uniform(0.2, 0.5)
    for _ in range(count):
        topic = world.phrase(2, length // 2)
        bodies = [
            world.phrase(length // 2, length) + draw.sample(topic, len(topic) // 2) for _ in range(draw.randint(5, 25))
        ]
        gold = [0, 1][: draw.choice([0, 1, 1, 1, 1, 1, 2])]
        phrases = [world.written(word) for number in gold for word in bodies[number] if world.chance(kept)]
        records = [{"body": world.sentence(body, length // 3)} for body in bodies]
        text = world.sentence([*phrases, draw.choice(topic)], length // 2)
        scenarios.append({"text": text, "records": records, "gold": gold})
    return scenarios


def catalogue(world, count):
    """Another shop's listings of a catalogue's products, which come in families that differ in a word or a code."""
    draw, products = world.draw, []
    brands, colours = world.words(40), world.words(10)
    has_codes, described, length = draw.choice([0, 0.5, 0.9]), draw.choice([0, 10, 30]), draw.choice([3, 6, 10])
    while len(products) < 5 * count + 300:
        brand, family, blurb = draw.choice(brands), world.phrase(2, length), world.filler(described)
        for _ in range(draw.choice([1, 1, 2, 4])):
            name = [*family, *world.phrase(0, 2), draw.choice(colours)]
            if world.chance(has_codes):
                name.append(world.code())
            product = {"brand": brand, "name": " ".join(name), "about": " ".join(blurb + world.filler(described // 3))}
            products.append(product | {"price": round(draw.uniform(5, 900), 2)})
    draw.shuffle(products)
    absent = round(count * draw.choice([0, 0.15, 0.4]))
    kept, padding, texts = draw.uniform(0.6, 1), draw.choice([1, 4, 20]), []
    for product in products[:count]:
        name = [word if "-" in word else world.written(word) for word in product["name"].split() if world.chance(kept)]
        blurb = [word for word in product["about"].split() if world.chance(0.3)]
        words = [product["brand"], *name, *blurb, *world.filler(padding)]
        texts.append(" ".join(word.replace("-", "") for word in words))
    gold = [[number - absent] * (number >= absent) for number in range(count)]
    return [{"text": texts, "records": products[absent:], "gold": gold}]


def mentions(world, count):
    """Short messages that give just enough of a few fields to find one row of a long table."""
    draw = world.draw
    fields = {field: world.words(draw.choice([5, 40, 400])) for field in world.words(draw.randint(1, 5))}
    owners, rows = world.words(500), []
    for _ in range(5 * count + 1500):
        row = {"owner": draw.choice(owners), "title": " ".join(world.phrase(2, 6)), "code": world.code()}
        rows.append(
            row | {field: draw.choice(values) for field, values in fields.items()} | {"n": draw.randint(1, 9999)}
        )
    absent, habits, texts = round(count * draw.choice([0, 0.1, 0.3])), [world.filler(4) for _ in range(6)], []
    for row in rows[:count]:
        title = [world.written(word) for word in row["title"].split()]
        telling = draw.choice(
            [[row["code"]], [row["owner"], *title[:2]], [row["owner"], *title], [*title, row["code"]]]
        )
        others = [row[field] for field in fields if world.chance(0.3)]
        texts.append(" ".join([*draw.choice(habits), *telling, *others, *world.filler(2)]))
    gold = [[number - absent] * (number >= absent) for number in range(count)]
    return [{"text": texts, "records": rows[absent:], "gold": gold}]


def contacts(world, count):
    """Notes that name someone by a part of their name, or of their firm's."""
    draw, scenarios = world.draw, []
    given, suffixes, strays = world.words(30), world.words(4), draw.choice([0.1, 0.25])
    for _ in range(count):
        people = [(draw.choice(given), *world.words(2)) for _ in range(draw.randint(3, 20))]
        records = [
            {"name": f"{first} {last}", "firm": f"{firm} {draw.choice(['', *suffixes])}"}
            for first, last, firm in people
        ]
        first, last, firm = people[0]
        named = draw.choice([[last], [last, firm], [first, firm], [firm], [f"{first} {last}"]])
        stray = world.chance(strays)
        text = world.sentence(map(world.written, named), 5)
        scenarios.append({"text": text, "records": records[stray:], "gold": [0] * (not stray)})
    return scenarios


def documents(world, count):
    """Long texts, each on the subjects of a few long documents, with which it shares only those subjects' terms."""
    draw = world.draw
    subjects = [world.words(draw.randint(3, 12)) for _ in range(draw.randint(10, 60))]
    length, most, n_records = draw.choice([30, 80]), draw.choice([1, 2, 4]), draw.randint(30, 150)

    def document(topics):
        telling = [world.written(word) for topic in topics for word in subjects[topic] if world.chance(0.5)]
        return world.sentence([*telling, *draw.choice(subjects)[:2]], length) or "well"

    held = [draw.randrange(2 * len(subjects)) for _ in range(n_records)]  # half are on none of the subjects
    records = [{"name": world.word(), "body": document([topic] * (topic < len(subjects)))} for topic in held]
    topics = [draw.sample(range(len(subjects)), draw.randint(1, most)) for _ in range(min(count, 60))]
    gold = [[record for record, topic in enumerate(held) if topic in own] for own in topics]
    return [{"text": list(map(document, topics)), "records": records, "gold": gold}]


KINDS = {
    make.__name__: make
    for make in (amounts, events, lists, orders, cells, summaries, catalogue, mentions, contacts, documents)
}


def generated_sets():
    """By kind, several sets, each with its own vocabulary and habits. Some are tiny, as a first try often is."""
    sizes = [8, 8, 8, 30, 30, 150, 150, 150, 150, 150, 300, 300]
    return {
        name: [make(World(f"{name} {seed}"), size) for seed, size in enumerate(sizes)] for name, make in KINDS.items()
    }

"""For a data engineer: link notes to an event log, also where the log holds only codes that no note spells.

    python examples/text_beside_table.py

It needs only the base install, and writes links.html and factory.safetensors. The tables beside it are invented.
"""

from pathlib import Path

import tuplet

FOLDER = Path(__file__).parent

# A bakery's seven notes are too few to learn from, so they are linked by spelling and numbers.
results = tuplet.align(FOLDER / "notes.csv", FOLDER / "events.csv", time="time", before="30m")
for line in results:
    print(f"{line['text']!r} describes the events {line['aligned']}")
Path("links.html").write_text(results.to_html(), encoding="utf-8")

# A factory's notes share no word with its log. Tuplet learns each code from the notes of the shifts that have it.
results = tuplet.align(
    FOLDER / "shift_notes.csv", FOLDER / "fault_log.csv", on="shift", save="factory.safetensors", progress=True
)
for line in results[:3]:
    best = line["candidates"][0]
    print(f"{line['text']!r} is {best['record']}, with probability {best['probability']:.2f}")

# The saved model also turns a new sentence into a record.
sentence = "The washer motor ran hot"
(parses,) = tuplet.load("factory.safetensors").parse([sentence])
print(f"{sentence!r} means {parses[0]['record']}")

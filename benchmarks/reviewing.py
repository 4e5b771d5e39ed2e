"""How long `tuplet review` keeps its user waiting. It runs as its own process, and is asked what its page asks."""

import json
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from statistics import median
from urllib.request import Request, urlopen

from benchmarks.common import data, read, size, tuplet, write_lines
from benchmarks.scale import cached_archive
from benchmarks.scratch import scratch

_SCREENFUL = 25  # photos


class App:
    def __init__(self, address):
        self.address = address

    def get(self, path=""):
        with urlopen(self.address + path) as response:
            return response.read()

    def call(self, name, **request):
        sent = Request(f"{self.address}api/{name}", json.dumps(request).encode(), {"Content-Type": "application/json"})
        with urlopen(sent) as response:
            return json.load(response)

    def wait_for(self, condition):
        while not condition(state := self.call("state")["state"]):
            time.sleep(0.05)
        return state

    def first_screen(self, count):
        self.get()
        numbers = self.call("list", list="all")["numbers"][:count]
        while any("pending" in item for item in self.call("items", numbers=numbers)["items"]):
            time.sleep(0.05)
        for number in numbers:
            self.get(f"files/{number}-small.jpg")

    def search(self, **request):
        numbers = self.call("list", list="search", **request)["numbers"]
        self.call("items", numbers=numbers[:_SCREENFUL])

    def learn(self):
        """Seconds until the changes show, and until the model is saved too."""
        began, fits = time.perf_counter(), self.call("learn")["state"]["fits"]
        self.wait_for(lambda state: state["fits"] > fits or state["failure"])
        shown = time.perf_counter() - began
        assert not self.wait_for(lambda state: not state["learning"])["failure"]
        return shown, time.perf_counter() - began


@contextmanager
def started(folder, *arguments):
    command = [sys.executable, "-m", "tuplet", "review", *map(str, arguments), "--no-browser"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield App(process.stdout.readline().strip())
        finally:
            process.terminate()


def seconds(function, *arguments, **keywords):
    began = time.perf_counter()
    function(*arguments, **keywords)
    return time.perf_counter() - began


def _browsing(folder, count, shown):
    began, waits = time.perf_counter(), {}
    with started(folder, "photos") as app:
        app.first_screen(shown)
        waits["First screen, from the command's start"] = time.perf_counter() - began
        app.wait_for(lambda state: state["read"] == state["count"])
        waits["All can be searched, from the command's start"] = time.perf_counter() - began
        waits["First screen, on a reload"] = seconds(app.first_screen, shown)
        searches = {
            "by two roles": [{"field.actor": actor, "field.locative": "beach"} for actor in ("dog", "man", "child")],
            "by a sentence": [{"search": f"a {who} asleep on a sofa"} for who in ("dog", "man", "child")],
            "for more like one": [{"like": [number]} for number in range(3)],
        }
        waits["The text network loads, while the first sentence is typed"] = seconds(app.call, "expect-sentence")
        for name, requests in searches.items():
            waits[f"A search {name}"] = median(seconds(app.search, **request) for request in requests)
        waits["The queue"] = seconds(app.call, "list", list="queue")
    return [{"Input": f"{count:,} cached photos", "Wait": name, "Seconds": wait} for name, wait in waits.items()]


def _learning_photos(folder, count):
    """Most answers accept the labels, and every fifth types a new word."""
    with started(folder, "photos/0") as app:
        app.wait_for(lambda state: state["read"] == state["count"])
        for place, number in enumerate(app.call("list", list="queue")["numbers"][:50]):
            if place % 5 == 0:
                app.call("answer", action="accept", numbers=[number], field="actor", label=f"friend {place % 3}")
            app.call("answer", action="confirm", numbers=[number], fits=0)
        return [{"Input": f"{count:,} cached photos", "Wait": "Learn, from 50 answers", "Seconds": app.learn()[1]}]


def _learning_texts(folder):
    games = [scenario for year in range(2001, 2005) for scenario in read(f"robocup/{year}.jsonl")]
    scenarios = games[: size(2000, 60)]
    with started(folder, write_lines(folder / "games.jsonl", scenarios)) as app:
        for number in app.call("list", list="queue")["numbers"][:50]:
            app.call("answer", numbers=[number], aligned=scenarios[number]["gold"])
        waits = zip(("Learn, from 50 answers", "The same, until the model is saved"), app.learn(), strict=True)
    return [{"Input": f"{len(scenarios):,} lines of RoboCup", "Wait": name, "Seconds": wait} for name, wait in waits]


def reviewing():
    count, shown = size(100_000, 50), size(_SCREENFUL, 3)
    with scratch() as folder:
        cached_archive(folder / "photos", count)
        # Those files have vectors and no pictures, so the first screen is of real ones.
        real = [shutil.copy(path, folder / "photos") for path in sorted(data("flickr8k/fullsize").iterdir())[:shown]]
        tuplet("annotate", *real)
        rows = _browsing(folder, count, shown) + _learning_photos(folder, count // 10) + _learning_texts(folder)
    return {"review": rows}

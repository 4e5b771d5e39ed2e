// The page of alignments. records/page.py makes its items: each line brings the records that are `new` with it.
const FIRST_SHOWN = 4; // candidates of a line, beside those that are chosen

const lines = stored("items");
const records = lines.flatMap((line) => line.new);
for (const line of lines) {
  line.candidates = line.of.map(unpackedCandidate);
  line.chosen = line.candidates.filter((candidate) => candidate.chosen);
  line.certainty = certaintyOf(line);
  const values = line.chosen.flatMap((candidate) => candidate.record.map(([, value]) => value));
  line.searched = folded([line.id, line.text, ...values].join(" "));
}
const byDoubt = [...lines].sort((a, b) => a.certainty - b.certainty);

function unpackedCandidate([id, probability, recordNumber, chosen, ...words]) {
  return { id, probability, record: records[recordNumber], chosen, words };
}

/** A line is as certain as the least certain of its decisions, to take a record or to leave it. */
function certaintyOf(line) {
  let least = 1;
  for (const { chosen, probability } of line.candidates) least = Math.min(least, chosen ? probability : 1 - probability);
  return least;
}

function heading(line) {
  const element = make("div", { className: "quiet" }, `${lineName(line)} · ${percent(line.certainty)} certain`);
  if (!line.chosen.length) {
    element.append(make("span", { className: "warn" }, line.candidates.length ? " · no record" : " · no candidates"));
  }
  return element;
}

/** The rows of the first candidates, and a button for the others. */
function candidateList(line, paragraph) {
  const row = (candidate) => candidateRow(candidate, line.chosen, line.text, paragraph);
  const first = line.candidates.filter((candidate, place) => candidate.chosen || place < FIRST_SHOWN);
  const others = line.candidates.filter((candidate) => !first.includes(candidate));
  const more = make("button", { className: "link" }, `${figure(others.length)} more`);
  more.onclick = () => {
    const rows = others.map(row);
    more.replaceWith(...rows);
    rows[0].focus();
  };
  return make("div", {}, first.map(row), others.length > 0 && more);
}

function lineCard(line) {
  const paragraph = make("p", { dir: "auto" }, marked(line.text, line.chosen, line.chosen));
  const list = candidateList(line, paragraph);
  const card = make("article", { className: "card line", tabIndex: 0 }, make("div", {}, heading(line), paragraph), list);
  onKeys(card, {
    ArrowRight({ target }) {
      const next = target === card ? list.firstElementChild : target.nextElementSibling;
      next?.focus();
    },
    ArrowLeft({ target }) {
      if (target !== card) (target.previousElementSibling ?? card).focus();
    },
  });
  return card;
}

const FILTERS = { all: () => true, linked: (line) => line.chosen.length > 0, none: (line) => line.chosen.length === 0 };
const show = lazyList(byId("list"), lineCard);
for (const id of ["search", "which", "order"]) bind(byId(id));
view.follow(() => {
  const passes = matcher(view.get("search"));
  const isWanted = FILTERS[byId("which").value] ?? FILTERS.all;
  const ordered = byId("order").value === "doubt" ? byDoubt : lines;
  const matches = ordered.filter((line) => isWanted(line) && passes(line.searched));
  showCount(matches.length, lines.length, "line");
  showNothingFound(!matches.length, lines.map((line) => line.searched));
  show(matches);
});

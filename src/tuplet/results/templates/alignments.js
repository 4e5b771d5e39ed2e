const lines = stored("items");
const records = lines.flatMap((line) => line.new);
for (const line of lines) {
  line.candidates = line.of.map(([id, probability, record, chosen, ...words]) => ({ id, probability, record: records[record], chosen, words }));
  line.chosen = line.candidates.filter((candidate) => candidate.chosen);
  // A line is as certain as the least certain of its decisions, to take a record or to leave it.
  line.certainty = line.candidates.reduce((least, c) => Math.min(least, c.chosen ? c.probability : 1 - c.probability), 1);
  const values = line.chosen.flatMap((candidate) => candidate.record.map(([, value]) => value));
  line.searched = folded([line.id, line.text, ...values].join(" "));
}
const byDoubt = [...lines].sort((a, b) => a.certainty - b.certainty);

function draw(line) {
  const paragraph = make("p", { dir: "auto" }, marked(line.text, line.chosen, line.chosen));
  const row = (candidate) => candidateRow(candidate, line.chosen, line.text, paragraph);
  const first = line.candidates.filter((candidate, place) => candidate.chosen || place < 4);
  const others = line.candidates.filter((candidate) => !first.includes(candidate));
  const rest = make("button", { className: "link" }, `${figure(others.length)} more`);
  rest.onclick = () => {
    const rows = others.map(row);
    rest.replaceWith(...rows);
    rows[0].focus();
  };
  const list = make("div", {}, first.map(row), others.length > 0 && rest);
  const verdict = !line.chosen.length && make("span", { className: "warn" }, line.candidates.length ? " · no record" : " · no candidates");
  const card = make("article", { className: "card line", tabIndex: 0 },
    make("div", {}, make("div", { className: "quiet" }, `${lineName(line)} · ${percent(line.certainty)} certain`, verdict), paragraph), list);
  onKeys(card, {
    ArrowRight: ({ target }) => (target === card ? list.firstElementChild : target.nextElementSibling)?.focus(),
    ArrowLeft: ({ target }) => (target !== card && target.previousElementSibling ? target.previousElementSibling : card).focus(),
  });
  return card;
}

const show = lazyList(byId("list"), draw);
["search", "which", "order"].map(byId).forEach(bind);
view.follow(() => {
  const passes = matcher(view.get("search"));
  const which = byId("which").value;
  const ordered = byId("order").value === "doubt" ? byDoubt : lines;
  const found = ordered.filter((line) => (which === "all" || (which === "linked") === line.chosen.length > 0) && passes(line.searched));
  showCount(found.length, lines.length, "line");
  showNothingFound(!found.length, lines.map((line) => line.searched));
  show(found);
});

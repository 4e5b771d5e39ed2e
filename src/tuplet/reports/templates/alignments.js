const lines = stored("items");
const records = lines.flatMap((line) => line.new);
for (const line of lines) {
  line.candidates = line.of.map(([id, probability, record, chosen, ...words]) => ({ id, probability, record: records[record], chosen, words }));
  line.chosen = line.candidates.filter((candidate) => candidate.chosen);
  // A line is as certain as the least certain of its decisions, to take a record or to leave it.
  line.certainty = line.candidates.reduce((least, c) => Math.min(least, c.chosen ? c.probability : 1 - c.probability), 1);
  line.searched = folded([line.id, line.text, ...line.chosen.flatMap((candidate) => candidate.record.flat())].join(" "));
}
const byDoubt = [...lines].sort((a, b) => a.certainty - b.certainty);
const colour = (line, candidate) => (candidate.chosen ? `--mark: var(--mark${line.chosen.indexOf(candidate) % 3})` : "--mark: var(--wash)");

/** The line's text, with the words that speak for these candidates marked. */
function marked(line, candidates) {
  const letters = [...line.text]; // the spans count code points
  const spans = candidates.flatMap((candidate) => candidate.words.map((span) => [...span, candidate])).sort((a, b) => a[0] - b[0]);
  const parts = [];
  let done = 0;
  for (const [start, end, candidate] of spans) {
    if (start < done) continue;
    parts.push(letters.slice(done, start).join(""), make("mark", { style: colour(line, candidate) }, letters.slice(start, end).join("")));
    done = end;
  }
  return [...parts, letters.slice(done).join("")];
}

function draw(line) {
  const text = make("p", { dir: "auto" }, marked(line, line.chosen));
  const row = (candidate) => make("div", {
    className: "row candidate" + (candidate.chosen ? " chosen" : ""),
    style: candidate.chosen ? colour(line, candidate) : "",
    onmouseenter: () => text.replaceChildren(...marked(line, [candidate])),
    onmouseleave: () => text.replaceChildren(...marked(line, line.chosen)),
  }, make("span", { className: "tick good" }, candidate.chosen ? "✓" : ""), bar(candidate.probability),
  make("span", {}, make("span", { className: "pair quiet" }, "#" + candidate.id),
    candidate.record.map(([name, value]) => make("span", { className: "pair" }, make("span", { className: "quiet" }, name + " "), value))));
  const first = line.candidates.filter((candidate, place) => candidate.chosen || place < 4);
  const list = make("div", {}, first.map(row));
  const rest = make("button", { className: "link", hidden: first.length === line.candidates.length }, `All ${line.candidates.length} candidates`);
  rest.onclick = () => list.replaceChildren(...line.candidates.map(row));
  list.append(rest);
  const verdict = line.chosen.length ? "" : make("span", { className: "warn" }, line.candidates.length ? " · no record" : " · no candidates");
  return make("article", { className: "card line", tabIndex: 0 }, make("div", { className: "halves" },
    make("div", {}, make("div", { className: "quiet" }, `${line.id}, line ${line.line} · ${percent(line.certainty)} certain`, verdict), text), list));
}

const show = lazyList(byId("list"), draw, lines.length, "line");
function update() {
  const passes = searched();
  const which = byId("which").value;
  show((byId("order").value === "doubt" ? byDoubt : lines)
    .filter((line) => passes(line.searched) && (which === "all" || (which === "linked") === line.chosen.length > 0)));
}
byId("search").oninput = byId("which").onchange = byId("order").onchange = update;
update();

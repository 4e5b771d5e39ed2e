// Lines beside their candidates, for the page of alignments and for review.
// A candidate is {id, probability, record: [[field, value]], words: [[start, end]], chosen}.

/** Each chosen candidate has a colour, which its words share. */
function colour(candidate, chosen) {
  return candidate.chosen ? `--mark: var(--mark${chosen.indexOf(candidate) % 3})` : "--mark: var(--wash)";
}

/** The text, with the words that speak for these candidates marked. */
function marked(text, candidates, chosen) {
  const letters = [...text]; // the spans count code points
  const spans = candidates.flatMap((candidate) => candidate.words.map((span) => [...span, candidate])).sort((a, b) => a[0] - b[0]);
  const parts = [];
  let done = 0;
  for (const [start, end, candidate] of spans) {
    if (start < done) continue;
    parts.push(letters.slice(done, start).join(""), make("mark", { style: colour(candidate, chosen) }, letters.slice(start, end).join("")));
    done = end;
  }
  return [...parts, letters.slice(done).join("")];
}

/** A candidate's row. While it has the pointer or the focus, `paragraph` marks its words alone. */
function candidateRow(candidate, chosen, text, paragraph, ...before) {
  const markOwn = () => candidate.words.length && paragraph.replaceChildren(...marked(text, [candidate], chosen));
  const markChosen = () => paragraph.replaceChildren(...marked(text, chosen, chosen));
  const pairs = candidate.record.filter(([, value]) => value !== "").map(([field, value]) =>
    make("span", { className: "pair" }, make("span", { className: "quiet" }, field + " "), make("bdi", {}, value)));
  return make("div", {
    className: "row candidate" + (candidate.chosen ? " chosen" : ""),
    style: candidate.chosen ? colour(candidate, chosen) : "",
    tabIndex: 0,
    onmouseenter: markOwn,
    onfocus: markOwn,
    onmouseleave: markChosen,
    onblur: markChosen,
  }, before, make("span", { className: "tick good" }, candidate.chosen && "✓"),
  make("span", { className: "record" }, pairs, make("span", { className: "pair quiet" }, "#" + candidate.id)),
  candidate.probability !== null && bar(candidate.probability));
}

const lineName = (line) => `Text ${line.id}` + (line.line ? `, line ${line.line}` : "");

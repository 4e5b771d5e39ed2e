// Lines beside their candidates, for the page of alignments and for review.
// A candidate is {id, probability, record: [[field, value]], words: [[start, end]], chosen}.

/** Each chosen candidate has a colour, which its words share. */
function colour(candidate, chosen) {
  return candidate.chosen ? `--mark: var(--mark${chosen.indexOf(candidate) % 3})` : "--mark: var(--wash)";
}

/** The parts of the text, with the words that speak for these candidates marked. Of two spans that overlap, the first wins. */
function marked(text, candidates, chosen) {
  const letters = [...text]; // the spans count code points
  const between = (start, end) => letters.slice(start, end).join("");
  const spans = candidates.flatMap((candidate) => candidate.words.map(([start, end]) => ({ start, end, candidate })));
  spans.sort((a, b) => a.start - b.start);
  const parts = [];
  let done = 0;
  for (const { start, end, candidate } of spans) {
    if (start < done) continue;
    parts.push(between(done, start));
    parts.push(make("mark", { style: colour(candidate, chosen) }, between(start, end)));
    done = end;
  }
  parts.push(between(done, letters.length));
  return parts;
}

/** A record's filled fields, and its id. */
function recordOf(candidate) {
  const pair = ([field, value]) =>
    make("span", { className: "pair" }, make("span", { className: "quiet" }, field + " "), make("bdi", {}, value));
  const filled = candidate.record.filter(([, value]) => value !== "");
  const id = make("span", { className: "pair quiet" }, "#" + candidate.id);
  return make("span", { className: "record" }, filled.map(pair), id);
}

/** A candidate's row, which starts with `before`. While it has the pointer or the focus, `paragraph` marks its words alone. */
function candidateRow(candidate, chosen, text, paragraph, ...before) {
  const markOwn = () => {
    if (candidate.words.length) paragraph.replaceChildren(...marked(text, [candidate], chosen));
  };
  const markChosen = () => paragraph.replaceChildren(...marked(text, chosen, chosen));
  const properties = {
    className: candidate.chosen ? "row candidate chosen" : "row candidate",
    style: candidate.chosen ? colour(candidate, chosen) : "",
    tabIndex: 0,
    onmouseenter: markOwn,
    onfocus: markOwn,
    onmouseleave: markChosen,
    onblur: markChosen,
  };
  const tick = make("span", { className: "tick good" }, candidate.chosen && "✓");
  const probability = candidate.probability !== null && bar(candidate.probability);
  return make("div", properties, before, tick, recordOf(candidate), probability);
}

const lineName = (line) => `Text ${line.id}` + (line.line ? `, line ${line.line}` : "");

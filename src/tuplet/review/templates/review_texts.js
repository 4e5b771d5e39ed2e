// Reviewing texts: one line beside its candidates.
settings.firstList = "queue";
const FIRST_SHOWN = 9; // candidates: one for each digit
const BEFORE = 4, AFTER = 11; // lines listed around the open one

/**
 * The open line, and what the user has done to it:
 *   line      its item, as of the `key` at which it was fetched
 *   ticked    the ids that Enter would save
 *   shown     the candidates that have a row, which are all of them if `showsAll`
 *   found     the records that the search for the words `searched` gave
 *   added     the records that such searches have added to the candidates
 */
let desk = null;

const openNumber = () => (view.get("at") === "" ? list.numbers[0] : Number(view.get("at")));
const openPlace = () => list.numbers.indexOf(openNumber());
const hasId = (candidates, id) => candidates.some((candidate) => candidate.id === id);
const sameIds = (ids, set) => ids.length === set.size && ids.every((id) => set.has(id));

hooks.stale = async () => {
  const number = openNumber();
  const key = `${number} ${state.revision} ${list.key}`;
  if (number === undefined || key === desk?.key) return;
  const start = Math.max(0, openPlace() - BEFORE);
  const neighbours = list.numbers.slice(start, start + BEFORE + AFTER + 1);
  const { items } = await call("items", { numbers: [number, ...neighbours] });
  const [line, ...around] = items;
  if (number !== openNumber()) return;
  const isNew = desk?.line.number !== number;
  const isTyping = document.activeElement.matches("input"); // perhaps ahead, for this line
  if (isNew) desk = { added: [], found: [], showsAll: false };
  if (isNew && !isTyping) byId("find").value = "";
  // Ticks that are not saved yet outlast what another tab or Learn does meanwhile.
  if (isNew || sameIds(desk.line.aligned, desk.ticked)) desk.ticked = new Set(line.aligned);
  Object.assign(desk, { line, key });
  byId("entries").replaceChildren(...around.map(entry));
  byId("about").textContent = placeInList();
  drawLine();
  if (isNew && !isTyping) {
    byId("line").focus({ preventScroll: true });
    scrollTo(0, 0);
  }
};

function placeInList() {
  if (openPlace() < 0) return "";
  const orders = { queue: ", most useful first", answered: ", the latest first" };
  return `${figure(openPlace() + 1)} of ${counted(list.numbers.length, "line")}${orders[listName()] ?? ""}`;
}

/** A line, in the list beside the open one. */
function entry(line) {
  const tick = make("span", { className: "tick good" }, line.answered && "✓");
  const text = make("span", { className: "name", dir: "auto" }, line.text || "(empty)");
  const onclick = inTurn(() => view.set({ at: line.number }));
  return make("button", { className: "entry", tabIndex: -1, ariaCurrent: line.number === openNumber(), onclick }, tick, text);
}

function verdict({ line, ticked }) {
  if (!sameIds(line.aligned, ticked)) return make("span", { className: "warn" }, "Changed: Enter saves it");
  if (line.answered) return make("span", { className: "good" }, "✓ Your answer");
  const guess = line.aligned.length ? "The model's guess" : "The model's guess: no record";
  if (!line.before) return guess;
  const before = line.before.map((id) => "#" + id).join(", ") || "no record";
  return `${guess}. Before learning: ${before}`;
}

/** A candidate's row as a checkbox, with the `digit` that ticks it, if it has one. */
function checkbox(candidate, chosen, digit = "") {
  const row = candidateRow(candidate, chosen, desk.line.text, byId("text"), make("kbd", {}, digit));
  const onclick = inTurn(() => toggle(candidate));
  return Object.assign(row, { role: "checkbox", ariaChecked: candidate.chosen, candidate, onclick });
}

function drawCandidates(all, chosen) {
  const isAlwaysShown = ({ id }) => desk.ticked.has(id) || desk.line.aligned.includes(id) || hasId(desk.added, id);
  desk.shown = all.filter((candidate, place) => desk.showsAll || place < FIRST_SHOWN || isAlwaysShown(candidate));
  const digitOf = (place) => (place < FIRST_SHOWN ? String(place + 1) : "");
  byId("candidates").replaceChildren(...desk.shown.map((candidate, place) => checkbox(candidate, chosen, digitOf(place))));
  if (!all.length) byId("candidates").append(make("p", { className: "quiet" }, "This line has no candidates."));
  const nHidden = all.length - desk.shown.length;
  Object.assign(byId("more"), { hidden: !nHidden, textContent: `${nHidden} more` });
}

function drawFoundRecords(chosen) {
  byId("found").replaceChildren(...desk.found.map((candidate) => checkbox(candidate, chosen)));
  if (desk.searched && !desk.found.length) byId("found").append(make("p", { className: "quiet" }, "No record has those words."));
}

function drawLine() {
  const { line, ticked } = desk;
  const all = [...line.candidates, ...desk.added.filter(({ id }) => !hasId(line.candidates, id))];
  for (const candidate of [...all, ...desk.found]) candidate.chosen = ticked.has(candidate.id);
  const chosen = all.filter((candidate) => candidate.chosen);
  const focusedId = document.activeElement.candidate?.id;

  byId("line-name").textContent = lineName(line);
  byId("verdict").replaceChildren(verdict(desk));
  byId("text").replaceChildren(...marked(line.text, chosen, chosen));
  drawCandidates(all, chosen);
  drawFoundRecords(chosen);
  byId("accept").firstChild.textContent = ticked.size ? `Accept ${counted(ticked.size, "link")}` : "Accept: no record";
  byId("clear").hidden = !line.answered;
  byId("line").hidden = false;
  rows().find(({ candidate }) => candidate.id === focusedId)?.focus();
}

const rows = () => [...byId("line").querySelectorAll(".candidate")];

function toggle(candidate) {
  if (!candidate) return;
  if (desk.found.includes(candidate)) { // it joins the candidates, and the search is over
    desk.added = [...desk.added.filter(({ id }) => id !== candidate.id), candidate];
    desk.found = [];
    desk.searched = "";
    byId("find").value = "";
    byId("line").focus({ preventScroll: true });
    desk.ticked.add(candidate.id);
  } else if (desk.ticked.has(candidate.id)) {
    desk.ticked.delete(candidate.id);
  } else {
    desk.ticked.add(candidate.id);
  }
  drawLine();
}

function moveAmongRows(by) {
  const place = rows().indexOf(document.activeElement);
  const isPastLast = by > 0 && place === desk.shown.length - 1 && !desk.found.length;
  if (isPastLast && !byId("more").hidden) showAllCandidates();
  rows()[clamped(place + by, 0, rows().length - 1)]?.focus();
}

function showAllCandidates() {
  desk.showsAll = true;
  drawLine();
}

/** Opens a neighbour in the list, and says whether there is one. */
async function step(by) {
  const number = list.numbers[openPlace() + by];
  if (number !== undefined) await view.set({ at: number });
  return number !== undefined;
}

/** Saves these ids as the open line's links, and goes on. Null clears its answer, and stays. */
async function settle(aligned) {
  await save({ numbers: [desk.line.number], aligned });
  desk.ticked = new Set(desk.line.aligned);
  drawLine();
  if (aligned === null) return;
  const hasNext = await step(1);
  if (!hasNext && listName() === "queue") await go({ list: "queue" }); // for those that were skipped
}

async function findRecords(typed) {
  const asker = desk; // another line may be open by the time of the reply
  const search = typed.trim();
  if (search === (asker.searched ?? "")) return;
  if (search) {
    const reply = await call("records", { numbers: [asker.line.number], search });
    asker.found = reply.candidates;
  } else {
    asker.found = [];
  }
  asker.searched = search;
  if (asker === desk) drawLine();
}

/** A handler that takes its turn, and does nothing while no line is open. */
const onDesk = (action) => inTurn((event) => desk && action(event));
const keys = {
  Enter: onDesk(() => settle([...desk.ticked])),
  n: onDesk(() => settle([])),
  0: onDesk(() => settle([])),
  " ": onDesk(() => toggle(document.activeElement.candidate)),
  ArrowUp: onDesk(() => moveAmongRows(-1)),
  ArrowDown: onDesk(() => moveAmongRows(1)),
  ArrowLeft: onDesk(() => step(-1)),
  ArrowRight: onDesk(() => step(1)),
  Escape: () => byId("line").focus({ preventScroll: true }),
  f: () => byId("find").select(),
  e: () => byId("exports").showModal(),
};
for (let digit = 1; digit <= FIRST_SHOWN; digit++) keys[digit] = onDesk(() => toggle(desk.shown[digit - 1]));
onKeys(window, keys, noDialog);

byId("accept").onclick = keys.Enter;
byId("none").onclick = keys.n;
byId("previous").onclick = keys.ArrowLeft;
byId("skip").onclick = keys.ArrowRight;
byId("clear").onclick = onDesk(() => settle(null));
byId("export").onclick = keys.e;
byId("exports").onclick = (event) => {
  if (event.target.closest("a, button")) byId("exports").close();
};
byId("more").onclick = showAllCandidates;
byId("find").oninput = onDesk(() => findRecords(byId("find").value));
byId("find").onkeydown = (event) => {
  if (!["Enter", "ArrowDown"].includes(event.key) || event.isComposing) return;
  event.preventDefault();
  const search = byId("find").value;
  byId("line").focus({ preventScroll: true }); // at once, for the key that comes next
  onDesk(async () => {
    await findRecords(search);
    if (event.key === "Enter") toggle(desk.found[0]);
    else byId("found").querySelector(".candidate")?.focus();
  })();
};
byId("search").onkeydown = (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  byId("search").blur();
  inTurn(() => go({ search: byId("search").value.trim() }))();
};

hooks.undone = ([number]) => view.set({ at: number });

function showNoLine() {
  const reasons = { queue: "Every line has an answer.", answered: "No line has an answer yet.", search: "No line has those words." };
  byId("nothing").textContent = list.error || (reasons[listName()] ?? "There is no line to show.");
  byId("line").hidden = true;
  byId("entries").replaceChildren();
  byId("about").textContent = "";
  desk = null;
}

view.follow(async () => {
  try {
    const isNewList = await loadList();
    if (isNewList) byId("search").value = view.get("search");
    const isEmpty = openNumber() === undefined;
    byId("nothing").hidden = !isEmpty;
    if (isEmpty) showNoLine();
    else await hooks.stale();
  } catch (error) {
    complain(error);
  }
});
poll();

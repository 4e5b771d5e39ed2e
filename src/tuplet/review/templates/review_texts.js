// Reviewing texts: one line beside its candidates.
settings.firstList = "queue";
const FIRST_SHOWN = 9; // candidates: one for each digit
const BEFORE = 4, AFTER = 11; // lines listed around the open one

/** The open line. `ticked` holds the ids that Enter would save, and `found` the result of a search for records. */
let desk = null;

const openNumber = () => (view.get("at") === "" ? list.numbers[0] : Number(view.get("at")));
const openPlace = () => list.numbers.indexOf(openNumber());
const sameIds = (ids, set) => ids.length === set.size && ids.every((id) => set.has(id));

hooks.stale = async () => {
  const number = openNumber();
  const key = `${number} ${state.revision} ${list.key}`;
  if (number === undefined || key === desk?.key) return;
  const start = Math.max(0, openPlace() - BEFORE);
  const [line, ...around] = (await call("items", { numbers: [number, ...list.numbers.slice(start, start + BEFORE + AFTER + 1)] })).items;
  if (number !== openNumber()) return;
  const isNew = desk?.line.number !== number;
  const isTyping = document.activeElement.matches("input"); // perhaps ahead, for this line
  if (isNew) desk = { added: [], found: [], showsAll: false };
  if (isNew && !isTyping) byId("find").value = "";
  // Ticks that are not saved yet outlast what another tab or Learn does meanwhile.
  if (isNew || sameIds(desk.line.aligned, desk.ticked)) desk.ticked = new Set(line.aligned);
  Object.assign(desk, { line, key });
  byId("entries").replaceChildren(...around.map(entry));
  byId("about").textContent = openPlace() < 0 ? "" : `${figure(openPlace() + 1)} of ${counted(list.numbers.length, "line")}${orderOf(listName())}`;
  drawLine();
  if (isNew && !isTyping) {
    byId("line").focus({ preventScroll: true });
    scrollTo(0, 0);
  }
};

const orderOf = (name) => ({ queue: ", most useful first", answered: ", the latest first" })[name] ?? "";

function entry(line) {
  return make("button", { className: "entry", tabIndex: -1, ariaCurrent: line.number === openNumber(), onclick: inTurn(() => view.set({ at: line.number })) },
    make("span", { className: "tick good" }, line.answered && "✓"), make("span", { className: "name", dir: "auto" }, line.text || "(empty)"));
}

function verdict({ line, ticked }) {
  if (!sameIds(line.aligned, ticked)) return make("span", { className: "warn" }, "Changed: Enter saves it");
  if (line.answered) return make("span", { className: "good" }, "✓ Your answer");
  const before = line.before && `. Before learning: ${line.before.map((id) => "#" + id).join(", ") || "no record"}`;
  return `The model's guess${line.aligned.length ? "" : ": no record"}${before ?? ""}`;
}

function drawLine() {
  const { line, ticked } = desk;
  const all = [...line.candidates, ...desk.added.filter(({ id }) => !line.candidates.some((other) => other.id === id))];
  for (const candidate of [...all, ...desk.found]) candidate.chosen = ticked.has(candidate.id);
  const isKept = ({ id }) => ticked.has(id) || line.aligned.includes(id) || desk.added.some((other) => other.id === id);
  desk.shown = all.filter((candidate, place) => desk.showsAll || place < FIRST_SHOWN || isKept(candidate));
  const chosen = all.filter((candidate) => candidate.chosen);
  const row = (candidate, key) => Object.assign(candidateRow(candidate, chosen, line.text, byId("text"), make("kbd", {}, key)),
    { role: "checkbox", ariaChecked: candidate.chosen, candidate, onclick: inTurn(() => toggle(candidate)) });
  const focused = document.activeElement.candidate?.id;

  byId("line-name").textContent = lineName(line);
  byId("verdict").replaceChildren(verdict(desk));
  byId("text").replaceChildren(...marked(line.text, chosen, chosen));
  byId("candidates").replaceChildren(...desk.shown.map((candidate, place) => row(candidate, place < FIRST_SHOWN && String(place + 1))));
  if (!all.length) byId("candidates").append(make("p", { className: "quiet" }, "This line has no candidates."));
  byId("found").replaceChildren(...desk.found.map((candidate) => row(candidate)));
  if (desk.searched && !desk.found.length) byId("found").append(make("p", { className: "quiet" }, "No record has those words."));
  Object.assign(byId("more"), { hidden: desk.shown.length === all.length, textContent: `${all.length - desk.shown.length} more` });
  byId("accept").firstChild.textContent = ticked.size ? `Accept ${counted(ticked.size, "link")}` : "Accept: no record";
  byId("clear").hidden = !line.answered;
  byId("line").hidden = false;
  rows().find(({ candidate }) => candidate.id === focused)?.focus();
}

const rows = () => [...byId("line").querySelectorAll(".candidate")];

function toggle(candidate) {
  if (!candidate) return;
  if (desk.found.includes(candidate)) { // it joins the candidates, and the search is over
    Object.assign(desk, { added: [...desk.added.filter(({ id }) => id !== candidate.id), candidate], found: [], searched: "" });
    byId("find").value = "";
    byId("line").focus({ preventScroll: true });
    desk.ticked.add(candidate.id);
  } else if (!desk.ticked.delete(candidate.id)) {
    desk.ticked.add(candidate.id);
  }
  drawLine();
}

function moveAmongRows(by) {
  const place = rows().indexOf(document.activeElement);
  if (by > 0 && place === desk.shown.length - 1 && !byId("more").hidden && !desk.found.length) byId("more").onclick();
  rows()[clamped(place + by, 0, rows().length - 1)]?.focus();
}

async function step(by) {
  const number = list.numbers[openPlace() + by];
  if (number !== undefined) await view.set({ at: number });
  return number !== undefined;
}

async function settle(aligned) {
  await save({ numbers: [desk.line.number], aligned });
  desk.ticked = new Set(desk.line.aligned);
  drawLine();
  if (aligned && !(await step(1)) && listName() === "queue") await go({ list: "queue" }); // those that were skipped
}

async function findRecords(typed) {
  const [asked, search] = [desk, typed.trim()];
  if (search === (asked.searched ?? "")) return;
  asked.found = search ? (await call("records", { numbers: [asked.line.number], search })).candidates : [];
  asked.searched = search;
  if (asked === desk) drawLine();
}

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
byId("exports").onclick = (event) => event.target.closest("a, button") && byId("exports").close();
byId("more").onclick = () => {
  desk.showsAll = true;
  drawLine();
};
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

view.follow(async () => {
  try {
    if (await loadList()) byId("search").value = view.get("search");
    const isEmpty = openNumber() === undefined;
    byId("nothing").hidden = !isEmpty;
    if (!isEmpty) return await hooks.stale();
    const reasons = { queue: "Every line has an answer.", answered: "No line has an answer yet.", search: "No line has those words." };
    byId("nothing").textContent = list.error || (reasons[listName()] ?? "There is no line to show.");
    byId("line").hidden = true;
    byId("entries").replaceChildren();
    byId("about").textContent = "";
    desk = null;
  } catch (error) {
    complain(error);
  }
});
poll();

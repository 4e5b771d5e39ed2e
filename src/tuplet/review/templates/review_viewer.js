// Reviewing photos: one photo beside its labels.
const openNumber = () => (view.get("at") === "" ? undefined : Number(view.get("at")));
const openPlace = () => list.numbers.indexOf(openNumber());
const same = (a, b) => a.toLowerCase() === b.toLowerCase();
let rows = []; // of the open photo: {field, label, yes, no}. A field with no label has one row without.
let current = null; // the row that the keys act on
let lastOpened = 0; // its number

async function step(by) {
  const number = list.numbers[openPlace() + by];
  if (number !== undefined) await view.set({ at: number }, { replace: true });
  return number !== undefined;
}

const closeViewer = () => view.set({ at: "" }, { replace: true });
const viewer = new Viewer(inTurn(step), inTurn(closeViewer));
async function answerOpen(action, more = {}) {
  if (openNumber() !== undefined) await save({ action, numbers: [openNumber()], fits: state.fits, ...more });
}

const confirmOpen = inTurn(async () => {
  await answerOpen("confirm");
  if (await step(1)) return;
  if (listName() === "queue") list.key = null; // it has more
  await closeViewer();
});
const toggleYes = (row) => row.label && answerOpen(row.yes ? "forget" : "accept", row);
const toggleNo = (row) => row.label && answerOpen(row.no ? "forget" : "reject", row);
const isEmpty = (field) => photos.get(openNumber()).answer?.labels[field]?.length === 0;
const toggleEmpty = (field) => answerOpen(isEmpty(field) ? "reopen" : "empty", { field });

// These stay while the labels above them are redrawn, so that no typing is lost.
const sections = new Map(settings.fields.map((field, place) => {
  const box = make("input", { placeholder: `Type a label  ( ${place + 1} )`, ariaLabel: `Type the ${field}`, autocomplete: "off" });
  box.setAttribute("list", datalists.get(field));
  box.onkeydown = (event) => {
    if (!["Enter", "Escape"].includes(event.key) || event.isComposing) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.key === "Escape") box.value = "";
    byId("panel").focus({ preventScroll: true });
  };
  // Leaving the box gives the label, or a click on Accept would lose it. A switch to another window does not.
  box.onblur = () => {
    if (document.activeElement === box) return;
    const label = box.value.trim();
    box.value = "";
    if (label) inTurn(() => answerOpen("accept", { field, label }))();
  };
  const none = make("button", { title: `This photo has no ${field}`, onclick: inTurn(() => toggleEmpty(field)) }, "None");
  const labels = make("div");
  byId("fields").append(make("section", {}, fieldHeading(field), labels, make("div", { className: "controls typing" }, box, none)));
  return [field, { labels, box, none }];
}));

/** The model's likeliest labels keep their places as they are answered for, and the user's others follow. */
function rowsOf(photo, field) {
  const accepted = photo.answer?.labels[field] ?? [];
  const rejected = photo.answer?.rejected[field] ?? [];
  const has = (labels, label) => labels.some((other) => same(label, other));
  const inPlay = [...photo.labels[field], ...rejected];
  const offered = photo.chances[field].filter(([label], place) => place < 4 || has(inPlay, label));
  const others = inPlay.filter((label) => !offered.some(([other]) => same(label, other)));
  const made = [...offered, ...others.map((label) => [label])].map(([label, chance]) =>
    ({ field, label, chance, yes: has(accepted, label), no: has(rejected, label), held: has(photo.labels[field], label) }));
  return made.length ? made : [{ field, label: "" }];
}

function drawRow(row) {
  const className = ["row label", row.held && "held", row.no && "rejected", row === current && "current"].filter(Boolean).join(" ");
  if (!row.label) return make("div", { className }, make("span", { className: "quiet" }, "No guess"));
  const button = (kind, sign, verb, toggle) => make("button", {
    className: kind,
    ariaPressed: row[kind],
    ariaLabel: `${verb} ${row.label}`,
    title: `${verb} (${kind[0].toUpperCase()})`,
    tabIndex: -1,
    onclick: inTurn(() => toggle((current = row))),
  }, sign);
  return make("div", { className }, make("span", { dir: "auto" }, row.label), row.chance !== undefined && bar(row.chance),
    button("yes", "✓", "Accept", toggleYes), button("no", "✕", "Reject", toggleNo));
}

function drawViewer() {
  const photo = photos.get(openNumber());
  if (!photo) return;
  if (viewer.image !== photo.image) current = null;
  const sources = ["small", "large"].map((size) => pictureOf(photo.number, size));
  viewer.show(photo, openPlace(), list.numbers.length, sources, pictureOf(photo.number, "full"));
  const change = photo.change && "Learning changed it: " + photo.change;
  const remark = photo.error ? `This photo cannot be read: ${photo.error}.`
    : photo.pending ? "This photo is still to be read." : photo.uncertain ? UNCERTAIN_MEANING : change;
  Object.assign(byId("remark"), { hidden: !remark, textContent: remark, className: remark === change ? "quiet" : "warn" });
  byId("fields").hidden = byId("meaning").hidden = byId("confirm").disabled = !photo.labels;
  byId("clear").disabled = !photo.answer;
  rows = photo.labels ? settings.fields.flatMap((field) => rowsOf(photo, field)) : [];
  current = rows.find((row) => row.field === current?.field && row.label === current.label)
    ?? rows.find((row) => row.field === current?.field) ?? rows[0];
  for (const [field, { labels, none }] of sections) {
    labels.replaceChildren(...rows.filter((row) => row.field === field).map(drawRow));
    none.ariaPressed = isEmpty(field);
  }
  if (document.activeElement === document.body) byId("panel").focus({ preventScroll: true });
}

const move = (by) => inTurn(() => {
  current = rows[clamped(rows.indexOf(current) + by, 0, rows.length - 1)];
  drawViewer();
  byId("fields").querySelector(".current")?.scrollIntoView({ block: "center" });
});
const viewerKeys = {
  Enter: confirmOpen,
  ArrowUp: move(-1),
  ArrowDown: move(1),
  y: inTurn(() => current && toggleYes(current)),
  n: inTurn(() => current && toggleNo(current)),
  0: inTurn(() => current && toggleEmpty(current.field)),
  t: () => sections.get(current?.field)?.box.focus(),
  m: inTurn(() => moreLike([openNumber()])),
};
[...sections.values()].forEach(({ box }, place) => (viewerKeys[place + 1] = () => box.focus()));
onKeys(window, viewerKeys, () => viewer.dialog.open && !byId("keys").open);
byId("confirm").onclick = confirmOpen;
byId("similar").onclick = viewerKeys.m;
byId("undo-here").onclick = undo;
byId("clear").onclick = inTurn(() => answerOpen("clear"));
byId("meaning").textContent = CHANCE_MEANING;

hooks.undone = (numbers) => viewer.dialog.open && numbers.length === 1 && view.set({ at: numbers[0] }, { replace: true });

view.follow(async () => {
  try {
    await showList();
    if (openNumber() !== undefined) {
      lastOpened = openNumber();
      const next = list.numbers[openPlace() + 1];
      await fetchPhotos([openNumber()]);
      drawViewer();
      if (next !== undefined) make("img", { src: pictureOf(next, "large") }); // so that it is ready
    } else if (viewer.dialog.open) {
      viewer.hide();
      grid.refill();
      grid.focus(list.numbers.indexOf(lastOpened));
    }
  } catch (error) {
    complain(error);
  }
});
poll();

// Reviewing photos: one photo beside its labels.
const openNumber = () => (view.get("at") === "" ? undefined : Number(view.get("at")));
const openPlace = () => list.numbers.indexOf(openNumber());
const same = (a, b) => a.toLowerCase() === b.toLowerCase();
// The open photo's rows: {field, label, chance, yes, no, held}, where `held` says that the photo is filed under the label.
// A field with no label has one row without.
let rows = [];
let current = null; // the row that the keys act on
let lastOpened = 0; // the number of a photo, to whose cell the focus returns

/** Opens a neighbour in the list, and says whether there is one. */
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

function labelBox(field, place) {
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
  return box;
}

// By field. The box and the button stay while the labels above them are redrawn, so that no typing is lost.
const sections = new Map();
settings.fields.forEach((field, place) => {
  const labels = make("div");
  const box = labelBox(field, place);
  const none = make("button", { title: `This photo has no ${field}`, onclick: inTurn(() => toggleEmpty(field)) }, "None");
  const controls = make("div", { className: "controls typing" }, box, none);
  byId("fields").append(make("section", {}, fieldHeading(field), labels, controls));
  sections.set(field, { labels, box, none });
});

/** A field's rows. The model's likeliest labels keep their places as they are answered for, and the user's others follow. */
function rowsOf(photo, field) {
  const LIKELIEST = 4;
  const held = photo.labels[field];
  const accepted = photo.answer?.labels[field] ?? [];
  const rejected = photo.answer?.rejected[field] ?? [];
  const has = (labels, label) => labels.some((other) => same(label, other));
  const row = (label, chance) =>
    ({ field, label, chance, yes: has(accepted, label), no: has(rejected, label), held: has(held, label) });

  const alwaysShown = [...held, ...rejected];
  const guesses = photo.chances[field].filter(([label], place) => place < LIKELIEST || has(alwaysShown, label));
  const guessed = guesses.map(([label]) => label);
  const others = alwaysShown.filter((label) => !has(guessed, label));
  if (!guesses.length && !others.length) return [{ field, label: "" }];
  return [...guesses.map(([label, chance]) => row(label, chance)), ...others.map((label) => row(label))];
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
    onclick: inTurn(() => {
      current = row;
      return toggle(row);
    }),
  }, sign);
  return make("div", { className }, make("span", { dir: "auto" }, row.label), row.chance !== undefined && bar(row.chance),
    button("yes", "✓", "Accept", toggleYes), button("no", "✕", "Reject", toggleNo));
}

function remarkOn(photo) {
  if (photo.error) return { text: `This photo cannot be read: ${photo.error}.`, className: "warn" };
  if (photo.pending) return { text: "This photo is still to be read.", className: "warn" };
  if (photo.uncertain) return { text: UNCERTAIN_MEANING, className: "warn" };
  return { text: photo.change ? "Learning changed it: " + photo.change : "", className: "quiet" };
}

/** After the rows are made anew, the one that is nearest to the `old` one. */
function successorOf(old) {
  const inField = rows.filter((row) => row.field === old?.field);
  return inField.find((row) => row.label === old.label) ?? inField[0] ?? rows[0];
}

function drawViewer() {
  const photo = photos.get(openNumber());
  if (!photo) return;
  if (viewer.image !== photo.image) current = null;
  const sources = ["small", "large"].map((size) => pictureOf(photo.number, size));
  viewer.show(photo, openPlace(), list.numbers.length, sources, pictureOf(photo.number, "full"));
  const remark = remarkOn(photo);
  Object.assign(byId("remark"), { hidden: !remark.text, textContent: remark.text, className: remark.className });
  byId("fields").hidden = !photo.labels;
  byId("meaning").hidden = !photo.labels;
  byId("confirm").disabled = !photo.labels;
  byId("clear").disabled = !photo.answer;
  rows = photo.labels ? settings.fields.flatMap((field) => rowsOf(photo, field)) : [];
  current = successorOf(current);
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
settings.fields.forEach((field, place) => {
  viewerKeys[place + 1] = () => sections.get(field).box.focus();
});
onKeys(window, viewerKeys, () => viewer.dialog.open && !byId("keys").open);
byId("confirm").onclick = confirmOpen;
byId("similar").onclick = viewerKeys.m;
byId("undo-here").onclick = undo;
byId("clear").onclick = inTurn(() => answerOpen("clear"));
byId("meaning").textContent = CHANCE_MEANING;

hooks.undone = async (numbers) => {
  if (viewer.dialog.open && numbers.length === 1) await view.set({ at: numbers[0] }, { replace: true });
};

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

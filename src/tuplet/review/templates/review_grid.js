// Reviewing photos: the grid, its search and its selection.
settings.firstList = "all";
const photos = new Map(); // by number, each with the revision that it was fetched at
const selection = new Set();
let lastSelected = 0; // its place in the list

const pictureOf = (number, size) => `files/${number}-${size}.jpg`;

const datalists = new Map(); // by field, the id of the list that completes its labels
settings.fields.forEach((field, place) => {
  const id = "labels" + place;
  const options = settings.vocabulary[field].map((value) => make("option", { value }));
  document.body.append(make("datalist", { id }, options));
  datalists.set(field, id);
});

function isStale(number) {
  const photo = photos.get(number);
  return !photo || photo.revision !== state.revision || (photo.pending && number < state.read);
}

/** Fetches those of the photos that are out of date, and says whether there were any. */
async function fetchPhotos(wanted) {
  const numbers = [...new Set(wanted)].filter((number) => number !== undefined && isStale(number));
  if (!numbers.length) return false;
  const { revision } = state;
  const { items } = await call("items", { numbers });
  for (const photo of items) photos.set(photo.number, { ...photo, revision });
  return true;
}

function badge(photo) {
  if (photo.error) return make("span", { className: "bad", title: photo.error }, "unreadable");
  if (photo.pending) return make("span", {}, "waiting");
  return photo.answer ? make("span", { className: "good" }, "✓ answered") : undefined;
}

let fetchTimer;
function fillCell(cell, place) {
  const number = list.numbers[place];
  if (!cell.firstChild) {
    const box = make("input", { type: "checkbox", tabIndex: -1, ariaLabel: "Select" });
    cell.append(make("img", { alt: "" }), make("span", { className: "pick" }, box), make("div"));
  }
  cell.classList.toggle("selected", selection.has(number));
  cell.querySelector("input").checked = selection.has(number);
  if (isStale(number)) { // cells that only fly past are never fetched
    clearTimeout(fetchTimer);
    fetchTimer = setTimeout(() => hooks.stale().catch(complain), 30);
  }
  const photo = photos.get(number);
  if (!photo) return;
  const [picture, , text] = cell.children;
  if (!picture.src && !photo.error) picture.src = pictureOf(number, "small");
  text.replaceChildren(caption({ ...photo, probability: list.probabilities[place] }, badge(photo)));
  if (listName() === "changed" && photo.change) {
    text.prepend(make("div", { className: "change name", title: photo.change }, photo.change));
  }
}

/** A click on a cell's box, or with a modifier key, selects the photo. Any other click, or Enter, opens it. */
function selectOrOpen(place, event) {
  const isSelecting = event && (event.target.closest(".pick") || event.shiftKey || event.ctrlKey || event.metaKey);
  if (isSelecting) return select(place, event.shiftKey);
  viewer.dialog.showModal(); // at once, so that the next key is the viewer's
  inTurn(() => view.set({ at: list.numbers[place] }))();
}

const grid = new Grid(byId("grid"), fillCell, selectOrOpen);

hooks.stale = async () => {
  const shown = [...grid.cells.keys()].map((place) => list.numbers[place]);
  if (await fetchPhotos([...shown, openNumber()])) {
    grid.refill();
    drawViewer();
  }
};

function select(place, asRange) {
  if (place < 0) return;
  const number = list.numbers[place];
  if (asRange) {
    const range = list.numbers.slice(Math.min(place, lastSelected), Math.max(place, lastSelected) + 1);
    for (const between of range) selection.add(between);
  } else if (selection.has(number)) {
    selection.delete(number);
  } else {
    selection.add(number);
  }
  lastSelected = place;
  grid.focus(place);
  showSelection();
}

function showSelection() {
  byId("selection").hidden = !selection.size;
  byId("selected").textContent = `${figure(selection.size)} selected`;
  grid.refill();
}

function deselect() {
  selection.clear();
  showSelection();
}

function answerSelection(action) {
  const answer = { action, numbers: [...selection], field: byId("field").value, label: byId("label").value, fits: state.fits };
  return inTurn(async () => {
    await save(answer);
    byId("label").value = "";
    grid.focus(lastSelected);
  })();
}

function moreLike(numbers) {
  if (numbers.length) return go({ like: numbers.slice(0, 20) });
}

function selectedOrFocused() {
  if (selection.size) return [...selection];
  return grid.focused() < 0 ? [] : [list.numbers[grid.focused()]];
}

byId("confirm-all").onclick = () => answerSelection("confirm");
byId("accept-all").onclick = () => answerSelection("accept");
byId("reject-all").onclick = () => answerSelection("reject");
byId("similar-all").onclick = () => moreLike([...selection]);
byId("deselect").onclick = deselect;
byId("field").onchange = () => byId("label").setAttribute("list", datalists.get(byId("field").value));
byId("field").onchange();
byId("label").onkeydown = (event) => {
  if (event.key === "Enter" && !event.isComposing) answerSelection(event.shiftKey ? "reject" : "accept");
};
onKeys(window, {
  " ": (event) => select(grid.focused(), event.shiftKey),
  a: () => {
    list.numbers.forEach((number) => selection.add(number));
    showSelection();
  },
  y: () => selection.size && answerSelection("confirm"),
  t: () => byId("label").focus(),
  m: () => moreLike(selectedOrFocused()),
  Escape: (event) => (event.target.matches("input") ? event.target.blur() : deselect()),
}, noDialog);

const questions = [...byId("asking").querySelectorAll("input")];
byId("asking").onsubmit = (event) => {
  event.preventDefault();
  const typed = Object.fromEntries(questions.map((box) => [box.name, box.value.trim()]));
  go({ ...typed, like: view.values.getAll("like") });
};

// The network that reads sentences takes seconds to load, so it starts as the second word is typed.
let expectedFor = null; // the `fits` of the model for which that has been asked
byId("search").oninput = () => {
  if (expectedFor === state.fits || !byId("search").value.trim().includes(" ")) return;
  expectedFor = state.fits;
  call("expect-sentence").catch(complain);
};

function describeList() {
  const shown = counted(list.numbers.length, "photo");
  const [ifAny, ifEmpty] = {
    all: ["Open a photo to check its labels, or select several.", ""],
    queue: [`${shown} whose answers would teach the model most. Press Enter to start.`, "No photo is waiting for an answer."],
    answered: ["The latest answer comes first.", "No photo has an answer yet."],
    changed: [`${shown} that the last Learn changed.`, "Learning changed no photo."],
    search: [`The best matches for ${list.asked}: ${shown}.`, "No photo matches."],
  }[listName()];
  const reading = state.read < state.count ? ` Read so far: ${figure(state.read)} of ${counted(state.count, "photo")}.` : "";
  byId("about").className = list.error ? "bad" : "quiet";
  byId("about").textContent = list.error || (list.numbers.length ? ifAny : ifEmpty) + reading;
}

let isPartial = false; // whether the list was made before all the photos were read
hooks.polled = () => {
  if (document.body.ariaBusy !== "true") describeList();
  if (isPartial && state.read === state.count && noDialog() && !selection.size) {
    list.key = null;
    view.announce();
  }
};

async function showList() {
  if (list.key !== view.apartFrom("at")) {
    for (const box of questions) box.value = view.get(box.name);
  }
  const wasReading = !state.count || state.read !== state.count; // there is no count before the first reply
  const isNew = await loadList({ like: view.values.getAll("like").map(Number) });
  if (!isNew) return;
  isPartial = wasReading && ["queue", "search"].includes(listName());
  describeList();
  deselect();
  scrollTo(0, 0);
  grid.show(list.numbers.length);
  if (listName() === "queue" && noDialog()) grid.focus(0);
}

// The gallery. photos/gallery.py makes its items. A facet is a filter, such as "actor=dog" or "uncertain".
const FIRST_FACETS = 8; // of a field, until the reader asks for more

const photos = stored("items");
const { fields } = stored("settings"); // none for a search's matches
const showsAllFacets = new Set(); // of fields
const isUnfolded = new Map(fields.map((field) => [field, innerWidth > 640]));
photos.forEach((photo, number) => {
  const labels = fields.flatMap((field) => photo.labels[field]);
  photo.number = number;
  photo.facets = facetsOf(photo);
  photo.text = folded([photo.image, ...labels].join(" "));
  photo.sources = [photo.preview && "data:image/webp;base64," + photo.preview, photo.original].filter(Boolean);
});
let matches = photos; // those that pass the search and the chosen facets

function facetsOf(photo) {
  const facets = new Set();
  for (const field of fields) {
    for (const label of photo.labels[field]) facets.add(`${field}=${label}`);
  }
  if (photo.uncertain) facets.add("uncertain");
  return facets;
}

function fillCell(cell, place) {
  const [src] = matches[place].sources;
  const picture = make("img", src ? { src, alt: "" } : { alt: "No picture" });
  cell.replaceChildren(picture, caption(matches[place]));
}

const placeOfOpen = () => matches.indexOf(photos[view.get("photo")]);

function step(by) {
  const place = clamped(placeOfOpen() + by, 0, matches.length - 1);
  view.set({ photo: matches[place].number }, { replace: true });
}

const grid = new Grid(byId("grid"), fillCell, (place) => view.set({ photo: matches[place].number }));
const viewer = new Viewer(step, () => view.set({ photo: "" }, { replace: true }));

function facetButton(facet, text, count) {
  const chosen = view.values.getAll("with");
  const isChosen = chosen.includes(facet);
  const button = make("button", { className: "facet row", ariaPressed: isChosen, value: facet },
    make("span", {}, text), make("span", { className: "quiet" }, figure(count)));
  button.onclick = () => {
    view.set({ with: isChosen ? chosen.filter((other) => other !== facet) : [...chosen, facet] });
    const redrawn = [...byId("filters").querySelectorAll(".facet")].find((other) => other.value === facet);
    redrawn?.focus();
  };
  return button;
}

/** How many of the matches have each facet. One that is chosen is listed even if none has it. */
function facetCounts() {
  const counts = new Map(view.values.getAll("with").map((facet) => [facet, 0]));
  for (const photo of matches) {
    for (const facet of photo.facets) counts.set(facet, (counts.get(facet) ?? 0) + 1);
  }
  return counts;
}

/** A field's facets, the commonest first. */
function facetGroup(field, counts) {
  const prefix = field + "=";
  const all = [...counts].filter(([facet]) => facet.startsWith(prefix)).sort((a, b) => b[1] - a[1]);
  const shown = showsAllFacets.has(field) ? all : all.slice(0, FIRST_FACETS);
  const buttons = shown.map(([facet, count]) => facetButton(facet, facet.slice(prefix.length), count));
  const more = make("button", { className: "link", hidden: shown.length === all.length }, `${all.length - shown.length} more`);
  more.onclick = () => {
    showsAllFacets.add(field);
    drawFilters();
  };
  const ontoggle = (event) => isUnfolded.set(field, event.target.open);
  return make("details", { open: isUnfolded.get(field), ontoggle }, make("summary", {}, field), buttons, more);
}

function drawFilters() {
  const counts = facetCounts();
  const groups = fields.map((field) => facetGroup(field, counts));
  if (counts.has("uncertain")) groups.push(facetButton("uncertain", "uncertain", counts.get("uncertain")));
  byId("filters").replaceChildren(...groups);
}

const note = (text) => make("p", { className: "quiet" }, text);

function chanceRow(text, probability, className = "") {
  return make("div", { className: "row " + className }, make("span", { dir: "auto" }, text), bar(probability));
}

function fieldSection(photo, field) {
  const rows = photo.chances[field].map(([label, chance]) => {
    const isHeld = photo.labels[field].includes(label);
    return chanceRow(label, chance, isHeld ? "label held" : "label");
  });
  return make("section", {}, fieldHeading(field), rows);
}

function tupleSection(photo) {
  const rows = photo.tuples.map(([labels, probability]) => chanceRow(labels.filter(Boolean).join(" · ") || "No label", probability));
  const meaning = note("A figure here is the chance that all of a tuple's labels apply together.");
  return make("details", {}, make("summary", {}, "Whole tuples"), rows, meaning);
}

/** What the viewer shows beside a photo. */
function details(photo) {
  if (!fields.length) return [chanceRow("How well it matches", photo.probability)];
  return [
    photo.uncertain ? make("p", { className: "warn" }, UNCERTAIN_MEANING) : "",
    ...fields.map((field) => fieldSection(photo, field)),
    note(`${CHANCE_MEANING} The photo is filed under those in bold.`),
    tupleSection(photo),
  ];
}

function showMatches() {
  const passes = matcher(view.get("search"));
  const chosen = view.values.getAll("with");
  matches = photos.filter((photo) => chosen.every((facet) => photo.facets.has(facet)) && passes(photo.text));
  drawFilters();
  showCount(matches.length, photos.length, "photo");
  showNothingFound(!matches.length, photos.map((photo) => photo.text));
  scrollTo(0, 0);
  grid.show(matches.length);
}

let lastOpened = -1; // a place in the grid, to which the focus returns

function showOpenPhoto() {
  const photo = photos[view.get("photo")];
  if (photo) {
    lastOpened = placeOfOpen();
    byId("details").replaceChildren(...details(photo));
    viewer.show(photo, lastOpened, matches.length, photo.sources);
  } else if (viewer.dialog.open) {
    viewer.hide();
    grid.focus(lastOpened);
  }
}

let filteredFor = null; // the view that the matches are of
byId("filters").hidden = !fields.length;
byId("grid").classList.toggle("bare", !fields.length);
bind(byId("search"));
view.follow(() => {
  if (filteredFor !== view.apartFrom("photo")) {
    filteredFor = view.apartFrom("photo");
    showMatches();
  }
  showOpenPhoto();
});

const photos = stored("items");
const { fields } = stored("settings"); // none for a search's matches
const expanded = new Set();
const folds = new Map(fields.map((field) => [field, innerWidth > 640]));
photos.forEach((photo, number) => {
  const labels = fields.flatMap((field) => photo.labels[field].map((label) => [field, label]));
  photo.number = number;
  photo.facets = new Set([...labels.map((pair) => pair.join("=")), ...(photo.uncertain ? ["uncertain"] : [])]);
  photo.text = folded([photo.image, ...labels.map(([, label]) => label)].join(" "));
  photo.sources = [photo.preview && "data:image/webp;base64," + photo.preview, photo.original].filter(Boolean);
});
let found = photos;

const placeOfOpen = () => found.indexOf(photos[view.get("photo")]);
const grid = new Grid(byId("grid"), (cell, place) => {
  const [src] = found[place].sources;
  cell.replaceChildren(make("img", src ? { src, alt: "" } : { alt: "No picture" }), caption(found[place]));
}, (place) => view.set({ photo: found[place].number }));
const viewer = new Viewer(
  (by) => view.set({ photo: found[clamped(placeOfOpen() + by, 0, found.length - 1)].number }, { replace: true }),
  () => view.set({ photo: "" }, { replace: true }));

function facet(key, label, count) {
  const chosen = view.values.getAll("with");
  const button = make("button", { className: "facet row", ariaPressed: chosen.includes(key), value: key },
    make("span", {}, label), make("span", { className: "quiet" }, figure(count)));
  button.onclick = () => {
    view.set({ with: chosen.includes(key) ? chosen.filter((other) => other !== key) : [...chosen, key] });
    [...byId("filters").querySelectorAll(".facet")].find((other) => other.value === key)?.focus();
  };
  return button;
}

function drawFilters() {
  const counts = new Map(view.values.getAll("with").map((key) => [key, 0]));
  for (const photo of found) for (const key of photo.facets) counts.set(key, (counts.get(key) ?? 0) + 1);
  const ranked = [...counts].sort((a, b) => b[1] - a[1]);
  const groups = fields.map((field) => {
    const all = ranked.filter(([key]) => key.startsWith(field + "="));
    const shown = expanded.has(field) ? all : all.slice(0, 8);
    const rest = make("button", { className: "link", hidden: shown.length === all.length }, `${all.length - shown.length} more`);
    rest.onclick = () => {
      expanded.add(field);
      drawFilters();
    };
    return make("details", { open: folds.get(field), ontoggle: (event) => folds.set(field, event.target.open) },
      make("summary", {}, field), shown.map(([key, count]) => facet(key, key.slice(field.length + 1), count)), rest);
  });
  byId("filters").replaceChildren(...groups, counts.has("uncertain") ? facet("uncertain", "uncertain", counts.get("uncertain")) : "");
}

function details(photo) {
  const row = (text, probability, className = "") => make("div", { className: "row " + className }, make("span", { dir: "auto" }, text), bar(probability));
  const note = (text) => make("p", { className: "quiet" }, text);
  if (!fields.length) return [row("How well it matches", photo.probability)];
  const sections = fields.map((field) => make("section", {}, fieldHeading(field),
    photo.chances[field].map(([label, chance]) => row(label, chance, photo.labels[field].includes(label) ? "label held" : "label"))));
  const tuples = make("details", {}, make("summary", {}, "Whole tuples"),
    photo.tuples.map(([labels, probability]) => row(labels.filter(Boolean).join(" · ") || "No label", probability)),
    note("A figure here is the chance that all of a tuple's labels apply together."));
  return [photo.uncertain ? make("p", { className: "warn" }, UNCERTAIN_MEANING) : "", ...sections,
    note(`${CHANCE_MEANING} The photo is filed under those in bold.`), tuples];
}

let filteredFor = null;
let lastOpened = -1;
byId("filters").hidden = !fields.length;
byId("grid").classList.toggle("bare", !fields.length);
bind(byId("search"));
view.follow(() => {
  if (filteredFor !== view.apartFrom("photo")) {
    filteredFor = view.apartFrom("photo");
    const passes = matcher(view.get("search"));
    const chosen = view.values.getAll("with");
    found = photos.filter((photo) => chosen.every((key) => photo.facets.has(key)) && passes(photo.text));
    drawFilters();
    showCount(found.length, photos.length, "photo");
    showNothingFound(!found.length, photos.map((photo) => photo.text));
    scrollTo(0, 0);
    grid.show(found.length);
  }
  const photo = photos[view.get("photo")];
  if (photo) {
    lastOpened = placeOfOpen();
    byId("details").replaceChildren(...details(photo));
    viewer.show(photo, lastOpened, found.length, photo.sources);
  } else if (viewer.dialog.open) {
    viewer.hide();
    grid.focus(lastOpened);
  }
});

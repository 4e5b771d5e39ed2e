const photos = stored("items");
const fields = stored("columns").slice(2, -2); // none for a search's matches
const chosen = new Map(fields.map((field) => [field, new Set()]));
const expanded = new Set();
const folds = new Map(fields.map((field) => [field, innerWidth > 640]));
let status = null; // "uncertain" or "corrected"
let undownloaded = false;

const tupleText = (labels) => fields.map((field) => labels[field] || "–").join(" · ");

/** What a photo is filed under: its corrections if it has any, else its best tuple and its likely labels. */
function index(photo) {
  const corrected = photo.corrections.length > 0;
  const tuples = corrected ? photo.corrections : photo.uncertain ? [] : (photo.tuples ?? []).slice(0, 1).map((t) => t.labels);
  photo.filed = new Map(fields.map((field) => {
    const likely = corrected || photo.uncertain ? [] : photo.fields[field].filter((one) => one.probability >= 0.5);
    return [field, new Set([...tuples.map((labels) => labels[field]), ...likely.map((one) => one.label)].filter(Boolean))];
  }));
  photo.status = corrected ? "corrected" : photo.uncertain ? "uncertain" : null;
  photo.text = folded([photo.image, ...[...photo.filed.values()].flatMap((labels) => [...labels])].join(" "));
}

function thumbnail(photo) {
  return make("img", photo.thumbnail ? { src: "data:image/webp;base64," + photo.thumbnail, alt: "" } : { alt: "No preview" });
}

function card(photo) {
  const rows = photo.corrections.length
    ? photo.corrections.map((labels) => make("div", { className: "good" }, "✓ " + tupleText(labels)))
    : (photo.tuples ?? []).slice(0, 3).map((t) => make("div", { className: "row" }, make("span", {}, tupleText(t.labels)), bar(t.probability)));
  const name = make("span", { className: "quiet name", title: photo.image }, photo.image.split("/").pop());
  const flag = !fields.length ? bar(photo.probability) : photo.status === "uncertain" ? make("span", { className: "warn name", style: "flex: none" }, "uncertain") : "";
  const element = make("article", { className: `card photo ${photo.status ?? ""}`, tabIndex: 0 },
    thumbnail(photo), make("div", {}, rows, make("div", { className: "row" }, name, flag)));
  if (fields.length) {
    element.style.cursor = "pointer";
    element.onclick = () => open(photo);
    element.onkeydown = (event) => event.key === "Enter" && (event.preventDefault(), open(photo));
  }
  return (photo.card = element);
}

const show = lazyList(byId("list"), card, photos.length, "photo");

function facet(key, label, count, pressed, toggle) {
  const button = make("button", { className: "facet row" }, make("span", {}, label), make("span", { className: "quiet" }, count.toLocaleString("en")));
  button.setAttribute("aria-pressed", pressed);
  button.dataset.key = key;
  button.onclick = () => {
    toggle();
    show(filter());
    [...byId("filters").querySelectorAll(".facet")].find((other) => other.dataset.key === key)?.focus();
  };
  return button;
}

/** The photos that have every chosen label, with the filters drawn to count them. */
function filter() {
  const passes = searched();
  const found = photos.filter((photo) => passes(photo.text) && (!status || photo.status === status)
    && fields.every((field) => [...chosen.get(field)].every((label) => photo.filed.get(field).has(label))));
  const statuses = ["uncertain", "corrected"].map((name) =>
    facet(name, name, found.filter((photo) => photo.status === name).length, status === name, () => (status = status === name ? null : name)));
  byId("filters").replaceChildren(...statuses, ...fields.map((field) => {
    const picked = chosen.get(field);
    const counts = new Map([...picked].map((label) => [label, 0]));
    for (const photo of found) for (const label of photo.filed.get(field)) counts.set(label, (counts.get(label) ?? 0) + 1);
    const ranked = [...counts].sort((a, b) => b[1] - a[1]);
    const shown = expanded.has(field) ? ranked : ranked.slice(0, Math.max(8, picked.size));
    const rest = make("button", { className: "link", hidden: shown.length === ranked.length, onclick: () => (expanded.add(field), filter()) }, `${ranked.length - shown.length} more`);
    return make("details", { open: folds.get(field), ontoggle: (event) => folds.set(field, event.target.open) }, make("summary", {}, field),
      shown.map(([label, count]) => facet(`${field}=${label}`, label, count, picked.has(label), () => picked.delete(label) || picked.add(label))), rest);
  }));
  return found;
}

const inputs = fields.map((field, place) => {
  const labels = new Set(photos.flatMap((photo) => photo.fields[field].map((one) => one.label)));
  const input = make("input", { autocomplete: "off" });
  input.setAttribute("list", "labels" + place);
  byId("inputs").append(make("label", { className: "quiet" }, field, input),
    make("datalist", { id: "labels" + place }, [...labels].sort().map((value) => make("option", { value }))));
  return input;
});
byId("inputs").append(make("button", { className: "main", type: "button", id: "add" }, "Add tuple"));

function open(photo) {
  const fill = (labels) => {
    inputs.forEach((input, place) => (input.value = labels[fields[place]] ?? ""));
    inputs[0].select();
  };
  const listAdded = () => byId("added").replaceChildren(...photo.corrections.map((labels, place) => make("div", { className: "row" },
    make("span", { className: "good" }, "✓ " + tupleText(labels)),
    make("button", { className: "link", onclick: () => (photo.corrections.splice(place, 1), changed()) }, "Remove"))));
  const changed = () => {
    undownloaded = true;
    index(photo);
    photo.card.replaceWith(card(photo));
    listAdded();
    filter();
    countCorrections();
    inputs[0].focus();
  };
  byId("photo-name").textContent = photo.image;
  byId("details").replaceChildren(thumbnail(photo), make("div", {},
    photo.tuples.map((t) => make("div", { className: "row" },
      make("button", { className: "link", title: "Start from this tuple", onclick: () => fill(t.labels) }, tupleText(t.labels)), bar(t.probability))),
    fields.map((field) => make("p", { className: "quiet" }, `${field}: ` + photo.fields[field].map((one) => `${one.label} ${percent(one.probability)}`).join(", ")))));
  byId("add").onclick = () => {
    const labels = Object.fromEntries(fields.map((field, place) => [field, inputs[place].value.trim() || null]));
    if (Object.values(labels).some(Boolean) && !photo.corrections.some((other) => tupleText(other) === tupleText(labels))) {
      photo.corrections.push(labels);
      changed();
    }
  };
  byId("dialog").onclose = () => photo.card.focus();
  listAdded();
  byId("dialog").showModal();
  fill(photo.tuples[0]?.labels ?? {});
}

// Handled here rather than as forms, which a notebook's frame does not submit.
byId("inputs").onkeydown = (event) => event.key === "Enter" && (event.preventDefault(), byId("add").click());
byId("dialog").querySelector("button").onclick = () => byId("dialog").close();

const corrections = () => photos.flatMap((photo) => photo.corrections.map((labels) => ({ image: photo.image, ...labels })));

function countCorrections() {
  const count = corrections().length;
  Object.assign(byId("download"), { disabled: !count, textContent: count ? `Download ${count} correction${count > 1 ? "s" : ""}` : "Open a photo to correct it" });
}

byId("download").onclick = () => {
  const file = new Blob(corrections().map((row) => JSON.stringify(row) + "\n"), { type: "application/x-ndjson" });
  make("a", { href: URL.createObjectURL(file), download: "corrections.jsonl" }).click();
  undownloaded = false;
};
addEventListener("beforeunload", (event) => undownloaded && event.preventDefault());

for (const photo of photos) index(Object.assign(photo, { corrections: [] }));
byId("filters").hidden = byId("download").hidden = !fields.length;
byId("search").oninput = () => show(filter());
countCorrections();
show(filter());

// Photos, for the gallery and for review: a grid of any length, and a viewer.
// A photo is {image, uncertain, labels: {field: [label]}, chances: {field: [[label, probability]]}}, and perhaps a probability.

const fileName = (photo) => photo.image.split("/").pop();

/** The two lines under a picture: its labels, and its name beside a `badge`. With no badge, it says if the photo is uncertain. */
function caption(photo, badge) {
  badge ??= photo.uncertain && make("span", { className: "warn" }, "uncertain");
  const name = make("span", { className: "name", title: photo.image }, fileName(photo));
  const probability = photo.probability !== undefined && bar(photo.probability);
  const nameRow = make("div", { className: "row quiet" }, name, badge, probability);
  return make("figcaption", {}, photo.labels && labelsRow(photo.labels), nameRow);
}

function labelsRow(labelsByField) {
  const byField = Object.values(labelsByField).map((labels) => labels.join(", "));
  const text = byField.filter(Boolean).join(" · ");
  return make("div", { className: text ? "labels" : "labels quiet", title: text, dir: "auto" }, text || "No label");
}

/**
 * A grid in which only the cells near the screen exist, so that any number of them scroll alike.
 * A place is a cell's position. `fill(cell, place)` draws one, and `open(place, event)` follows a click or Enter.
 */
class Grid {
  constructor(container, fill, open) {
    this.container = container;
    this.fill = fill;
    this.open = open;
    this.length = 0;
    this.cells = new Map(); // by place
    this.across = 1; // cells in a row
    this.pitch = 1; // pixels from one row to the next
    addEventListener("scroll", () => this.layOut(), { passive: true });
    addEventListener("resize", () => this.layOut());
    const step = (by) => this.focus(this.focused() < 0 ? this.firstOnScreen() : this.focused() + by);
    onKeys(window, {
      ArrowLeft: () => step(-1),
      ArrowRight: () => step(1),
      ArrowUp: () => step(-this.across),
      ArrowDown: () => step(this.across),
      Home: () => this.focus(0),
      End: () => this.focus(this.length - 1),
      Enter: () => this.focused() >= 0 && open(this.focused()),
    }, noDialog);
    byId("search").addEventListener("keydown", (event) => {
      if (event.key !== "ArrowDown") return;
      event.preventDefault();
      this.focus(0);
    });
  }

  show(length) {
    this.length = length;
    this.cells.clear();
    this.container.replaceChildren();
    this.layOut();
  }

  refill() {
    this.cells.forEach(this.fill);
  }

  /** The place that has the focus, or -1. */
  focused() {
    for (const [place, cell] of this.cells) {
      if (cell.contains(document.activeElement)) return place;
    }
    return -1;
  }

  focus(wanted) {
    if (!this.length) return;
    const place = clamped(wanted, 0, this.length - 1);
    if (!this.cells.has(place)) {
      const rowTop = this.container.getBoundingClientRect().top + Math.floor(place / this.across) * this.pitch;
      scrollBy(0, rowTop - innerHeight / 3);
      this.layOut();
    }
    this.cells.get(place)?.focus({ preventScroll: true });
    this.cells.get(place)?.scrollIntoView({ block: "nearest" });
  }

  firstOnScreen() {
    return Math.max(0, Math.ceil(-this.container.getBoundingClientRect().top / this.pitch)) * this.across;
  }

  /** Gives the grid its full height, and keeps the cells from two rows above the screen to two below. */
  layOut() {
    const style = getComputedStyle(this.container);
    this.across = style.gridTemplateColumns.split(" ").length;
    this.pitch = parseFloat(style.gridAutoRows) + parseFloat(style.rowGap);
    const rows = Math.ceil(this.length / this.across);
    this.container.style.height = rows * this.pitch + "px";
    const above = -this.container.getBoundingClientRect().top;
    const firstRow = clamped(Math.floor(above / this.pitch) - 2, 0, rows);
    const start = firstRow * this.across;
    const end = Math.min(this.length, (Math.ceil((above + innerHeight) / this.pitch) + 2) * this.across);
    this.container.style.paddingTop = firstRow * this.pitch + "px";
    this.keepCells(start, end);
  }

  keepCells(start, end) {
    for (const [place, cell] of this.cells) {
      if (place >= start && place < end) continue;
      cell.remove();
      this.cells.delete(place);
    }
    for (let place = end - 1; place >= start; place--) {
      if (this.cells.has(place)) continue;
      const cell = make("figure", { className: "card photo", tabIndex: 0, onclick: (event) => this.open(place, event) });
      this.container.insertBefore(cell, this.cells.get(place + 1) ?? null);
      this.cells.set(place, cell);
      this.fill(cell, place);
    }
  }
}

/** The dialog with one photo as large as the window allows. `step(by)` goes to a neighbour, and `close()` leaves. */
class Viewer {
  constructor(step, close) {
    this.dialog = byId("viewer");
    this.stage = byId("stage");
    this.stage.onclick = () => this.zoom();
    byId("previous").onclick = () => step(-1);
    byId("next").onclick = () => step(1);
    byId("close").onclick = close;
    this.dialog.oncancel = (event) => {
      event.preventDefault();
      close();
    };
    const isOnTop = () => this.dialog.open && document.querySelectorAll("dialog[open]").length === 1;
    onKeys(window, { ArrowLeft: () => step(-1), ArrowRight: () => step(1), z: () => this.zoom(), Escape: close }, isOnTop);
  }

  /** `sources` run from the quickest to the best, and each that loads takes over. `fullSize` is fetched on zooming. */
  show(photo, place, length, sources, fullSize) {
    byId("photo-name").textContent = fileName(photo);
    byId("photo-name").title = photo.image;
    byId("place").textContent = place < 0 ? "" : `${figure(place + 1)} of ${figure(length)}`;
    if (!this.dialog.open) this.dialog.showModal();
    if (this.image === photo.image) return;
    this.image = photo.image;
    this.fullSize = fullSize;
    this.best = -1; // the rank of the source on show
    this.stage.classList.remove("zoomed");
    this.stage.replaceChildren(make("span", {}, sources.length ? "" : "No picture"));
    sources.forEach((source, rank) => this.load(source, rank));
    byId("panel").scrollTo(0, 0);
  }

  load(src, rank) {
    const wanted = this.image;
    const picture = make("img", { src, alt: "" });
    picture.onload = () => {
      if (this.image !== wanted || rank < this.best) return;
      this.best = rank;
      this.stage.replaceChildren(picture);
      this.centre();
    };
    picture.onerror = () => {
      if (this.image === wanted && this.best < 0) this.stage.replaceChildren(make("span", {}, "No picture"));
    };
  }

  zoom() {
    const isZoomed = this.stage.classList.toggle("zoomed");
    if (isZoomed && this.fullSize) this.load(this.fullSize, Infinity);
    this.centre();
  }

  centre() {
    const { scrollWidth, clientWidth, scrollHeight, clientHeight } = this.stage;
    this.stage.scrollTo((scrollWidth - clientWidth) / 2, (scrollHeight - clientHeight) / 2);
  }

  hide() {
    this.image = null;
    this.dialog.close();
  }
}

const FIELD_MEANINGS = new Map([["actor", "who or what"], ["predicate", "doing what"], ["locative", "where"], ["patient", "to what"]]);
const fieldHeading = (field) => make("h3", {}, field, make("span", { className: "quiet" }, FIELD_MEANINGS.get(field)));
const CHANCE_MEANING = "A figure is the chance that a caption of this photo would name the label.";
const UNCERTAIN_MEANING = "This looks like a screenshot, a scan or a blank, so it gets no labels.";

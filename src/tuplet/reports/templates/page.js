"use strict";
const byId = (id) => document.getElementById(id);
const stored = (id) => JSON.parse(byId(id).textContent);
const percent = (p) => (p >= 0.095 || p === 0 ? Math.round(100 * p) : p < 0.001 ? "<0.1" : (100 * p).toFixed(1)) + "%";

/** An element. Strings among its children become text, and never markup. */
function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat());
  return element;
}

function bar(probability) {
  const element = make("span", { className: "chance" }, percent(probability));
  element.style.setProperty("--share", 100 * probability + "%");
  return element;
}

const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();

/** A test of folded text for every word in the search box. */
function searched() {
  const words = folded(byId("search").value).split(/\s+/).filter(Boolean);
  return (text) => words.every((word) => text.includes(word));
}

/** Draws a long list a screenful at a time, as the reader comes near its end. */
function lazyList(container, draw, total, noun) {
  let items = [];
  const more = () => {
    container.append(...items.slice(container.childElementCount, container.childElementCount + 48).map(draw));
    watcher.disconnect();
    if (container.childElementCount < items.length) watcher.observe(container.lastElementChild);
  };
  const watcher = new IntersectionObserver((seen) => seen.some((one) => one.isIntersecting) && more(), { rootMargin: "800px" });
  const show = (some) => {
    items = some;
    container.replaceChildren();
    more();
    const part = items.length < total ? `${items.length.toLocaleString("en")} of ` : "";
    byId("count").textContent = `${part}${total.toLocaleString("en")} ${noun}${total === 1 ? "" : "s"}`;
  };
  const focus = (place) => {
    if (place >= container.childElementCount) more();
    container.children[Math.max(0, Math.min(place, container.childElementCount - 1))]?.focus();
  };
  // Arrow keys move through the items, by rows where they form a grid.
  addEventListener("keydown", (event) => {
    const place = [...container.children].indexOf(event.target);
    const across = getComputedStyle(container).gridTemplateColumns.split(" ").length;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[event.key];
    const entering = (event.target === document.body || event.target.id === "search") && event.key === "ArrowDown";
    if (!event.altKey && (entering || (step && place >= 0))) {
      event.preventDefault();
      focus(entering ? 0 : place + step);
    }
  });
  return show;
}

addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input")) {
    event.preventDefault();
    byId("search").focus();
  }
});

"use strict";
// What every page uses: making elements, keys, and a view that the browser's Back button follows.
const byId = (id) => document.getElementById(id);
const stored = (id) => JSON.parse(byId(id).textContent);
const figure = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;
const clamped = (number, low, high) => Math.max(low, Math.min(number, high));

function percent(probability) {
  if (probability > 0 && probability < 0.005) return "<1%";
  return Math.round(100 * probability) + "%";
}

/** An element. A string among its children becomes text, never markup, and a false or empty child is left out. */
function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter(Boolean));
  return element;
}

function bar(probability) {
  const element = make("span", { className: "chance" }, percent(probability));
  element.style.setProperty("--share", 100 * probability + "%");
  return element;
}

function showCount(shown, total, noun) {
  const all = counted(total, noun);
  byId("count").textContent = shown < total ? `${figure(shown)} of ${all}` : all;
}

/** Runs the action named by a key, unless the key is text for a box or the browser's own. */
function onKeys(target, actions, applies = () => true) {
  target.addEventListener("keydown", (event) => {
    const typing = event.target.matches("input:not([type=checkbox]), select") && event.key !== "Escape";
    const pressing = event.target.matches("button, a, summary, [type=checkbox]") && ["Enter", " "].includes(event.key);
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    const action = actions[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    if (!action || typing || pressing || modified || event.defaultPrevented || !applies()) return;
    event.preventDefault();
    const heldDown = event.repeat && !/^(Arrow|Page)/.test(event.key); // must not answer one item after another
    if (!heldDown) action(event);
  });
}

const noDialog = () => !document.querySelector("dialog[open]");
onKeys(window, { "/": () => byId("search").select() }, noDialog);

/** What the page shows, as named strings in the address. A notebook's frame has no address, so there it is only kept. */
const view = {
  values: new URLSearchParams(location.hash.slice(1)),
  listeners: [],
  get(name) {
    return this.values.get(name) ?? "";
  },
  /** Each change is a string or a list of them, and "" removes the name. With `replace`, Back passes over this change. */
  set(changes, { replace = false } = {}) {
    const before = this.values.toString();
    for (const [name, value] of Object.entries(changes)) {
      this.values.delete(name);
      const texts = [value].flat().filter((text) => text !== "");
      for (const text of texts) this.values.append(name, text);
    }
    this.values.sort();
    const after = this.values.toString();
    const hasAddress = location.protocol !== "about:";
    if (hasAddress && after !== before) {
      if (replace) history.replaceState(null, "", "#" + after);
      else history.pushState(null, "", "#" + after);
    }
    return this.announce();
  },
  /** Calls `listener` now, and after every change. */
  follow(listener) {
    this.listeners.push(listener);
    listener();
  },
  announce() {
    return Promise.all(this.listeners.map((listener) => listener()));
  },
  /** The view as one string, apart from these names. */
  apartFrom(...names) {
    return new URLSearchParams([...this.values].filter(([name]) => !names.includes(name))).toString();
  },
};
addEventListener("popstate", () => {
  view.values = new URLSearchParams(location.hash.slice(1));
  view.announce();
});

/** Ties a box or a menu to the view's value of its id. Typing makes one step of history, not one a letter. */
function bind(control) {
  const initial = control.value;
  control.oninput = () => {
    const stillTyping = control.matches("input") && view.get(control.id) !== "";
    view.set({ [control.id]: control.value }, { replace: stillTyping });
  };
  view.follow(() => {
    const value = view.get(control.id) || initial;
    if (control.value !== value) control.value = value;
  });
}

// What both halves of review share: calls to the server, its state, the tabs, Undo and Learn.
const settings = stored("settings");
let state = { revision: null, fits: null };

/** Set by each half. `stale` redraws the items, `undone` shows those whose answer was taken back, and `polled` follows each poll. */
const hooks = { stale() {}, undone() {}, polled() {} };

function say(text, kind = "") {
  for (const status of document.querySelectorAll(".status")) status.replaceChildren(make("span", { className: kind }, text));
}

const STOPPED = "Tuplet has stopped, so nothing more can be saved. Run tuplet review again, and use its new address.";
let sent = 0; // calls
let latestHeard = 0; // the turn of the latest call that has had its reply

/** Calls one of the session's routes, and shows the state that comes with its reply. */
async function call(name, request = {}) {
  const turn = ++sent;
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(request) };
  const response = await fetch("api/" + name, options).catch(() => Promise.reject(new Error(STOPPED)));
  if (!response.ok) throw new Error(await response.text());
  const reply = await response.json();
  if (turn > latestHeard) { // an overtaken reply may hold an older state
    latestHeard = turn;
    showState(reply.state);
  }
  return reply;
}

const complain = (error) => say(error.message, "bad");

let lastAction = Promise.resolve();
/** Makes a handler that waits for those before it, so that keys pressed quickly each act on what the last one left. */
function inTurn(action) {
  return (...given) => {
    lastAction = lastAction.then(() => action(...given)).catch(complain);
    return lastAction;
  };
}

/** Sends an answer, and says that it is saved. The reply comes only once it is on disk. */
async function save(answer) {
  const before = state.revision;
  const reply = await call("answer", answer).catch((error) => Promise.reject(new Error("Not saved. " + error.message)));
  if (reply.state.revision === before) say("That was already so.");
  else say(`✓ Saved · ${reply.state.undo}`, "good");
  await hooks.stale();
}

function showState(next) {
  const before = state;
  state = next;
  byId("total").textContent = figure(state.count);
  byId("answered").textContent = figure(state.answered);
  byId("changed").textContent = figure(state.changed);
  byId("changed").parentElement.hidden = !state.changed;
  byId("see-changes").hidden = !(state.changed && state.learnt);
  Object.assign(byId("undo"), { disabled: !state.undo, title: state.undo ?? "" });
  byId("learn").disabled = !state.answered || Boolean(state.learning);
  byId("learn").firstChild.textContent = state.learning ? "Learning… " : "Learn ";
  const isNewModel = before.fits !== null && before.fits !== state.fits;
  if (state.learning || before.learning || isNewModel) showLearning();
  if (isNewModel) {
    if (["queue", "changed"].includes(listName())) list.key = null;
    view.announce();
  }
}

function showLearning() {
  const stage = state.learning && `${state.learning}… You can go on answering.`;
  const text = state.failure || [state.learnt, stage].filter(Boolean).join(" ");
  const className = state.failure ? "bad" : "";
  Object.assign(byId("learnt").firstElementChild, { textContent: text, className });
  byId("learnt").hidden = false;
  if (!state.learning) say(text, className); // the banner may be out of sight
}

/** The numbers of the photos or lines that the view names. It is fetched again only when its `key` changes. */
const list = { key: null, numbers: [], probabilities: [] };

const isSearch = () => view.apartFrom("list", "at") !== "";
const listName = () => (isSearch() ? "search" : view.get("list") || settings.firstList);

/** Fetches the list that the view names, unless it is in hand, and says whether it is a new one. */
async function loadList(request = {}) {
  for (const tab of document.querySelectorAll("nav button")) tab.ariaPressed = tab.value === listName();
  const key = view.apartFrom("at");
  if (key === list.key) return list.loading.then(() => false);
  list.key = key;
  document.body.ariaBusy = true;
  const reply = call("list", { ...Object.fromEntries(view.values), ...request, list: listName() });
  list.loading = reply.catch((error) => ({ numbers: [], error: error.message })).then((fetched) => {
    if (key !== list.key) return false; // the view has moved on
    adoptList(fetched);
    return true;
  });
  return list.loading;
}

function adoptList(fetched) {
  Object.assign(list, { probabilities: [], error: "", asked: "" }, fetched);
  if (listName() === "queue" && view.get("at")) { // a new queue goes on from what is open
    const open = Number(view.get("at"));
    list.numbers = [open, ...list.numbers.filter((number) => number !== open)];
  }
  document.body.ariaBusy = false;
}

/** Go to a list or a search, leaving all of the present view behind. */
function go(values) {
  list.key = null;
  const cleared = {};
  for (const name of view.values.keys()) cleared[name] = "";
  return view.set({ ...cleared, ...values });
}

const undo = inTurn(async () => {
  const reply = await call("undo");
  say("Undone · " + reply.undone);
  await hooks.stale();
  await hooks.undone(reply.numbers);
});
const learn = inTurn(() => call("learn"));

for (const tab of document.querySelectorAll("nav button")) tab.onclick = () => go({ list: tab.value });
byId("undo").onclick = undo;
byId("learn").onclick = learn;
byId("help").onclick = () => byId("keys").showModal();
byId("keys").querySelector("button").onclick = () => byId("keys").close();
byId("see-changes").onclick = () => go({ list: "changed" });
byId("dismiss").onclick = () => (byId("learnt").hidden = true);
onKeys(window, { u: undo, l: learn, "?": byId("help").onclick }, () => !byId("keys").open);
// A clicked button gives the keys back, or Enter would press it again where it should accept.
addEventListener("click", (event) => {
  const isByPointer = event.detail > 0;
  if (isByPointer) event.target.closest("button")?.blur();
});

/** Notices what other tabs and the background work have changed. */
async function poll() {
  try {
    await call("state");
    hooks.polled();
    await hooks.stale();
  } catch (error) {
    complain(error);
  }
  const isBusy = state.learning || state.read < state.count;
  setTimeout(poll, isBusy ? 250 : 1000);
}
say(`Answers are saved in ${settings.answers}.`);

// Search by whole words, in any case and common inflection: "cats" finds "cat", and "cat" does not find "catch".
const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;
const IRREGULAR = [["man", "men"], ["woman", "women"], ["child", "children"], ["person", "people"], ["mouse", "mice"],
  ["goose", "geese"], ["foot", "feet"], ["tooth", "teeth"], ["lie", "lying"]];

/** The plural, the -ing form and the past of a word, by the regular rules of English. */
function inflections(word) {
  if (!/^[a-z]{3,}$/.test(word)) return [];
  const plural = word.replace(/([^aeiou])y$/, "$1ie").replace(/(s|x|z|ch|sh)$/, "$1e") + "s";
  const isShort = /^[^aeiou]*[aeiou][^aeiouwxy]$/.test(word); // run, running
  const stem = isShort ? word + word.at(-1) : word.replace(/([^e])e$/, "$1");
  return [plural, word.replace(/fe?$/, "ves"), stem + "ing", stem + "ed"];
}

/** The word, any lemma of which it could be an inflection, and all of their inflections. */
function forms(word) {
  const stems = [1, 2, 3, 4].map((length) => word.slice(0, -length));
  const bases = stems.flatMap((stem) => [stem, stem + "e", stem + "y", stem + "f", stem + "fe"]);
  const lemmas = [word, ...bases.filter((base) => inflections(base).includes(word))];
  return [...lemmas, ...lemmas.flatMap(inflections), ...(IRREGULAR.find((pair) => pair.includes(word)) ?? [])];
}

function wordPattern(word) {
  const choices = forms(word).map((form) => form.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")).join("|");
  return new RegExp(UNSPACED.test(word) ? choices : `(?<![\\p{L}\\p{N}])(?:${choices})(?![\\p{L}\\p{N}])`, "u");
}

const wordsOf = (query) => folded(query).split(/\s+/).filter(Boolean);

/** A test of folded text for every word of the query. */
function matcher(query) {
  const patterns = wordsOf(query).map(wordPattern);
  return (text) => patterns.every((pattern) => pattern.test(text));
}

/** The first few words of these folded texts that go on from `start`. */
function completions(start, texts) {
  const MOST = 6;
  const longer = new Set();
  for (const text of texts) {
    if (longer.size >= MOST) break;
    if (!text.includes(start)) continue;
    for (const word of text.match(/[\p{L}\p{N}]+/gu) ?? []) {
      if (word.startsWith(start) && word !== start) longer.add(word);
    }
  }
  return [...longer].slice(0, MOST);
}

/** If a search of these folded texts finds nothing, says so, and offers to complete its last word. */
function showNothingFound(isEmpty, texts) {
  const box = byId("search");
  const note = byId("nothing");
  note.hidden = !isEmpty;
  if (!isEmpty) return;
  const words = wordsOf(box.value);
  const last = words.pop();
  const offered = last ? completions(last, texts) : [];
  const searchFor = (word) => {
    box.value = [...words, word].join(" ");
    box.dispatchEvent(new Event("input"));
  };
  const buttons = offered.map((word) => make("button", { className: "link", onclick: () => searchFor(word) }, word));
  note.replaceChildren("Nothing matches.", buttons.length ? " Try" : "", ...buttons);
}

// Search by whole words, in any case and common inflection: "cats" finds "cat", and "cat" does not find "catch".
const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;
const IRREGULAR = [["man", "men"], ["woman", "women"], ["child", "children"], ["person", "people"], ["mouse", "mice"],
  ["goose", "geese"], ["foot", "feet"], ["tooth", "teeth"], ["lie", "lying"]];

function inflections(word) {
  if (!/^[a-z]{3,}$/.test(word)) return [];
  const plural = word.replace(/([^aeiou])y$/, "$1ie").replace(/(s|x|z|ch|sh)$/, "$1e") + "s";
  const isShort = /^[^aeiou]*[aeiou][^aeiouwxy]$/.test(word); // run, running
  const stem = isShort ? word + word.at(-1) : word.replace(/([^e])e$/, "$1");
  return [plural, word.replace(/fe?$/, "ves"), stem + "ing", stem + "ed"];
}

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

/** Where a search finds nothing, says so, and offers the words of these folded texts that its last word begins. */
function showNothingFound(isEmpty, texts, box = byId("search"), note = byId("nothing")) {
  note.hidden = !isEmpty;
  if (!isEmpty) return;
  const words = wordsOf(box.value);
  const start = words.pop();
  const longer = new Set();
  for (const text of start ? texts : []) {
    if (longer.size >= 6) break;
    if (!text.includes(start)) continue;
    for (const word of text.match(/[\p{L}\p{N}]+/gu) ?? []) if (word.startsWith(start) && word !== start) longer.add(word);
  }
  const offer = (word) => make("button", { className: "link", onclick: () => {
    box.value = [...words, word].join(" ");
    box.dispatchEvent(new Event("input"));
  } }, word);
  note.replaceChildren("Nothing matches.", longer.size ? " Try" : "", ...[...longer].slice(0, 6).map(offer));
}

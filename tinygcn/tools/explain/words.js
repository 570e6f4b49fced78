// Terms and opcodes explain themselves, to the pointer and to the focus. One view lists them all.

const TERMS = new Map();
for (const entry of facts.glossary) {
  for (const word of entry.words) TERMS.set(word.toLowerCase(), entry);
}
const longestFirst = [...TERMS.keys()].sort((a, b) => b.length - a.length);
const TERM = new RegExp(`(?<![\\w.])((?:${longestFirst.join("|")})s?)(?!\\w)`, "i");
const MARKUP = /(`[^`]+`|(?<![\w*])\*\w[\w '-]*\*(?![\w*]))/;

function entryFor(word) {
  const key = word.toLowerCase();
  return TERMS.get(key) ?? TERMS.get(key.replace(/s$/, ""));
}

// In a listing it takes no focus, as there would be a stop on every line.
function opcodeWord(word, takesFocus = false) {
  if (!lookUp(facts.opcodes, word)) return word;
  return html("span", { class: "opcode", "data-opcode": word, tabindex: takesFocus && 0 }, word);
}

// Running text with `code` and *emphasis*. A term is marked where it first comes.
function prose(text, seen = new Set()) {
  return text.split(MARKUP).map((piece, k) => {
    if (k % 2 === 0) return withTerms(piece, seen);
    const inner = piece.slice(1, -1);
    if (piece.startsWith("`")) return code(opcodeWord(inner, true));
    return html("em", {}, withTerms(inner, seen));
  });
}

function withTerms(text, seen) {
  return text.split(TERM).map((piece, k) => {
    const entry = k % 2 === 1 && entryFor(piece);
    if (!entry || seen.has(entry)) return piece;
    seen.add(entry);
    return html("span", { class: "term", "data-term": piece, tabindex: 0 }, piece);
  });
}

function paragraphs(list) {
  const seen = new Set();
  return list.map(({ kind, text }) => {
    if (kind === "code") return html("pre", {}, text);
    return html("p", { class: kind }, prose(text.replace(/^- /, "• "), seen));
  });
}

function withoutTerms(text) {
  return prose(text, new Set(facts.glossary)); // as if all had been seen
}

// ---- The tip.

function showTip(target) {
  const tip = document.getElementById("tip");
  const word = target.closest?.("[data-term], [data-opcode]");
  tip.hidden = !word;
  if (!word) return;

  const { term, opcode } = word.dataset;
  const title = opcode ?? entryFor(term).words.join(", ");
  const meaning = withoutTerms(opcode ? facts.opcodes[opcode] : entryFor(term).meaning);
  tip.replaceChildren(box("", bold(title), ": ", meaning));
  word.setAttribute("aria-describedby", "tip");

  tip.style.left = "0";
  const place = word.getBoundingClientRect();
  const fitsBelow = place.bottom + tip.offsetHeight + 8 < innerHeight;
  const rightmost = document.documentElement.clientWidth - tip.offsetWidth - 8;
  tip.style.left = `${Math.max(0, Math.min(place.left, rightmost))}px`;
  tip.style.top = `${fitsBelow ? place.bottom + 4 : place.top - tip.offsetHeight - 4}px`;
}

function hideTip() {
  document.getElementById("tip").hidden = true;
}

addEventListener("mouseover", (event) => showTip(event.target));
addEventListener("focusin", (event) => showTip(event.target));

// ---- The view.

function wordsView() {
  const terms = [];
  let topic;
  for (const entry of facts.glossary) {
    if (entry.topic !== topic) terms.push(subheading(entry.topic));
    topic = entry.topic;
    terms.push(html("p", {}, bold(entry.words.join(", ")), ": ", withoutTerms(entry.meaning)));
  }

  const opcodes = Object.entries(facts.opcodes).map(([name, about]) =>
    html("p", {}, bold(code(name)), ": ", withoutTerms(about)));
  const panes = box("panes",
    pane("terms", heading("Glossary"), terms),
    pane("opcodes", heading("The opcodes on this page"), opcodes));
  return { panes };
}

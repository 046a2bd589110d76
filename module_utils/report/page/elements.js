"use strict";
// Elements and wording. Text goes into the page as text nodes only, so that a node's name is never markup.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== null) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child !== null && child !== undefined && child !== false) element.append(child);
  }
  return element;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const note = (...text) => html("p", { class: "note" }, text);
const bullets = (items, classes = null) => items.length > 0 && html("ul", { class: classes }, items.map((item) => html("li", {}, item)));
const legend = (items) => bullets(items, "legend");

// Each state has a sign and a word, so none depends on its colour.
const STATES = {
  pass: { sign: "✓", word: "Pass", rank: 4 },
  warn: { sign: "!", word: "Warning", rank: 1 },
  fail: { sign: "✕", word: "Fail", rank: 0 },
  known: { sign: "A", word: "Acknowledged", rank: 2 },
  skipped: { sign: "–", word: "Not checked", rank: 3 },
};
const STATE_OF_SEVERITY = { error: "fail", warning: "warn" };
const WORD_OF_SEVERITY = { error: "Fault", warning: "Warning" };

const sign = (state) => html("span", { class: `sign ${state}`, "aria-hidden": "true" }, STATES[state].sign);
const badge = (state, word = STATES[state].word) => html("span", { class: `badge ${state}` }, sign(state), word);

const naturally = new Intl.Collator("en", { numeric: true }).compare;
const wholeNumber = new Intl.NumberFormat("en").format;
const counted = (count, one, many = `${one}s`) => `${wholeNumber(count)} ${count === 1 ? one : many}`;
const figure = (value, decimals) => (value === null ? "–" : value.toFixed(decimals));
const inWords = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
const timeOfRun = (run) => run.replace(/^(\d{4}-\d\d-\d\d)T(\d\d:\d\d).*Z$/, "$1 $2 UTC");
const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

function someOf(names, most = 4) {
  const rest = names.length - most;
  return names.slice(0, most).join(", ") + (rest > 0 ? ` and ${wholeNumber(rest)} more` : "");
}

const inSentence = (items) => new Intl.ListFormat("en").format(items);

// All of the names: "node[01-03,07] mlx5_0, switch-a". The number is the last one of the first word.
function foldNames(names) {
  const parts = [...new Set(names)].sort(naturally).map((name) => name.match(/^(\S*?)(\d{1,9})([^\d\s]*(?:\s.*)?)$/) ?? [name, name, "", ""]);
  return [...groupBy(parts, ([, before, digits, after]) => [before, digits.length, after].join("\n")).values()].map((alike) => {
    const [name, before, , after] = alike[0];
    const runs = [];
    for (const [, , digits] of alike) {
      if (runs.length > 0 && Number(runs.at(-1).at(-1)) + 1 === Number(digits)) runs.at(-1)[1] = digits;
      else runs.push([digits]);
    }
    return alike.length === 1 ? name : `${before}[${runs.map((run) => run.join("-")).join(",")}]${after}`;
  }).join(", ");
}

// Calls `redraw` with whether the page is being printed, whenever that changes.
function onPrint(redraw) {
  window.addEventListener("beforeprint", () => redraw(true));
  window.addEventListener("afterprint", () => redraw(false));
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

const inRuns = (items, size) =>
  Array.from({ length: Math.ceil(items.length / size) }, (_, run) => items.slice(run * size, (run + 1) * size));

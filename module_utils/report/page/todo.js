"use strict";
// The list for the person in the machine room.

const FIRST_ITEMS = 20;

// The items that are ticked off, kept in the browser for this run of this cluster. Where the browser allows no storage,
// they last until the page is closed.
class Ticks {
  constructor(report) {
    this.key = ["ibkit ticks", report.cluster, report.flow, report.run].join("\n");
    this.done = new Set();
    this.withStorage((storage) => JSON.parse(storage.getItem(this.key))?.forEach((line) => this.done.add(line)));
  }

  withStorage(action) {
    try {
      action(window.localStorage);
    } catch {
      // See above.
    }
  }

  has(job) {
    return this.done.has(job.lines[0]);
  }

  set(job, isDone) {
    this.done[isDone ? "add" : "delete"](job.lines[0]);
    this.withStorage((storage) => storage.setItem(this.key, JSON.stringify([...this.done])));
  }
}

// A finding's text names only the first of many places.
const placesBeyondText = (finding) => (finding.places.length > 2 ? finding.places : finding.missing_links ?? []);
const placeInWords = (place) => place.map(endInWords).join(" <-> ");

// An item names only the first of many effects.
function restOfItem(report, job) {
  const findings = job.findings.map((at) => report.findings[at]);
  const told = new Set(job.lines);
  const isOneLineForAll = !told.has(findings[0].message);
  const effects = findings.filter((finding) => !told.has(finding.message) && !(isOneLineForAll && finding.check === job.check));
  const places = findings.flatMap(placesBeyondText);
  return [
    [`All ${counted(places.length, "place")}`, places, placeInWords],
    [`All ${counted(effects.length, "finding")} that follow from it`, effects, (finding) => finding.message],
  ].filter(([, items]) => items.length > 0).map(([title, items, inText]) => {
    const details = html("details", { ontoggle: () => details.fill() }, html("summary", {}, title));
    details.fill = () => details.children.length === 1 && details.append(bullets(items.map(inText)));
    return details;
  });
}

function todoItem(cluster, ticks, job, item, isOnMap) {
  const { report } = cluster;
  const times = job.findings.filter((at) => report.findings[at].check === job.check).length;
  const onchange = (event) => ticks.set(job, event.target.checked);
  return html("li", { id: `item-${item}`, tabindex: -1 },
    html("input", { type: "checkbox", "aria-label": `Item ${item} is done`, checked: ticks.has(job) ? "" : null, onchange }),
    html("span", { class: "number" }, item),
    html("div", {},
      html("h3", {}, report.titles[job.check], times > job.lines.length && ` (${wholeNumber(times)} times)`),
      job.lines.map((line) => html("p", {}, line)),
      restOfItem(report, job)),
    html("div", { class: "aside" }, badge(STATE_OF_SEVERITY[job.severity], WORD_OF_SEVERITY[job.severity]),
      isOnMap && mapLink(cluster, { item })));
}

function printTodoOnly() {
  document.body.classList.add("todo-only");
  window.addEventListener("afterprint", () => document.body.classList.remove("todo-only"), { once: true });
  window.print();
}

function todoSection(report, cluster) {
  if (report.todo.length === 0) return [note("Nothing.")];
  const ticks = new Ticks(report);
  const onMap = new Set(cluster.marks.filter((mark) => mark.places.some(canBeDrawn)).map((mark) => mark.item));
  const list = html("ol", { class: "todo" });
  const more = html("button", { class: "action", onclick: () => showUpTo(Infinity) }, `Show all ${wholeNumber(report.todo.length)}`);
  function showUpTo(last) {
    for (let item = list.children.length + 1; item <= Math.min(last, report.todo.length); ++item) {
      list.append(todoItem(cluster, ticks, report.todo[item - 1], item, onMap.has(item)));
    }
    more.hidden = list.children.length === report.todo.length;
  }
  showUpTo(FIRST_ITEMS);
  onPrint((isPrinted) => {
    showUpTo(Infinity);
    for (const details of list.querySelectorAll("details")) {
      details.fill();
      details.open = isPrinted;
    }
  });
  // The map and the search link to items that may not be drawn yet.
  window.addEventListener("click", (event) => event.target.closest("a[href^='#item-']") && showUpTo(Infinity), true);
  const print = html("button", { class: "action", onclick: printTodoOnly }, "Print this list");
  return [list, html("div", { class: "foot" }, more, print), cablesTable(report)];
}

const itemLink = (mark) => (mark?.item ? html("a", { href: `#item-${mark.item}` }, mark.item) : null);

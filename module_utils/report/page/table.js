"use strict";
// A table that can be searched and sorted. Only the rows in view are elements, so its size costs next to nothing.

// A longer table is printed with only the rows that matter, if it tells which do.
const MOST_ROWS_PRINTED = 500;

// A column has a `title` and a `value` to sort by. It may have a `cell` to show, `text` to search, and `numeric`.
// `cell` is also told whether the page is being printed.
class DataTable {
  constructor(name, columns, rows, { firstRows = 10, matters = null } = {}) {
    this.columns = columns;
    this.matters = matters;
    this.firstRows = this.limit = firstRows;
    this.entries = rows.map((row) => ({ row, text: null }));
    this.search = html("input", { type: "search", placeholder: `Search ${name}`, "aria-label": `Search ${name}` });
    this.search.addEventListener("input", () => this.find(this.search.value));
    this.heads = columns.map((column) =>
      html("th", { scope: "col", class: column.numeric ? "numeric" : null, "data-title": column.title },
        html("button", { onclick: () => this.sortBy(column) }, column.title)));
    this.body = html("tbody");
    this.count = html("span", { role: "status" });
    this.more = html("button", { class: "action", onclick: () => this.showMore() }, "Show more");
    this.element = html("div", { class: "table", "data-name": name },
      html("div", { class: "tools" }, html("h3", {}, inWords(name)), rows.length > 1 && this.search),
      html("div", { class: "scroll" }, html("table", {}, html("thead", {}, html("tr", {}, this.heads)), this.body)),
      html("div", { class: "foot" }, this.count, this.more));
    this.element.table = this;
    this.draw();
  }

  // With `exactly`, a cell must be the whole text, so that leaf1 does not also find leaf10.
  find(text, exactly = false) {
    this.search.value = text;
    this.exactly = exactly;
    this.limit = text ? Math.max(this.firstRows, 50) : this.firstRows;
    this.draw();
  }

  showMore(rows = 100) {
    this.limit += rows;
    this.draw();
  }

  sortBy(column) {
    const head = this.heads[this.columns.indexOf(column)];
    const direction = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of this.heads) other.removeAttribute("aria-sort");
    head.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    for (const entry of this.entries) entry.key = column.value(entry.row);
    this.entries.sort(({ key: a }, { key: b }) => {
      if (a === null || b === null) return (a === null) - (b === null);
      return direction * (typeof a === "number" ? a - b : naturally(a, b));
    });
    this.draw();
  }

  // The rows in which a cell is the whole text come first.
  matching() {
    const words = this.search.value.toLowerCase().split(/\s+/).filter(Boolean);
    if (words.length === 0) return this.entries;
    const found = this.entries.filter((entry) => {
      entry.text ??= ["", ...this.columns.map((column) => (column.text ?? column.value)(entry.row)), ""].join("\n").toLowerCase();
      return words.every((word) => entry.text.includes(word));
    });
    const isExact = (entry) => entry.text.includes(`\n${this.search.value.trim().toLowerCase()}\n`);
    return [...found.filter(isExact), ...(this.exactly ? [] : found.filter((entry) => !isExact(entry)))];
  }

  fill(entries, isPrinted) {
    const cell = (row, column) => {
      const content = (column.cell ?? column.value)(row, isPrinted) ?? "–";
      const classes = [column.numeric && "numeric", column.wide && "wide", (content === "–" || content === "") && "empty"];
      return html("td", { class: classes.filter(Boolean).join(" ") || null, "data-title": column.title }, content);
    };
    this.body.replaceChildren();
    for (const { row } of entries) this.body.append(html("tr", {}, this.columns.map((column) => cell(row, column))));
  }

  draw() {
    const found = this.matching();
    this.fill(found.slice(0, this.limit), false);
    const shown = this.body.children.length;
    const total = this.entries.length;
    this.count.textContent = shown === total ? "" :
      `${wholeNumber(shown)} of ${counted(found.length, "row")}` + (found.length < total ? ` that match, among ${wholeNumber(total)}` : "");
    this.more.hidden = shown === found.length;
  }

  drawForPrint() {
    const isLong = this.matters && this.entries.length > MOST_ROWS_PRINTED;
    const printed = isLong ? this.entries.filter(({ row }) => this.matters(row)) : this.entries;
    this.fill(printed, true);
    const rest = this.entries.length - printed.length;
    this.count.textContent = rest === 0 ? "" : `Not printed: ${counted(rest, "row")} without a finding. They are in report.html and report.json.`;
  }
}

onPrint((isPrinted) => {
  for (const { table } of document.querySelectorAll(".table")) isPrinted ? table.drawForPrint() : table.draw();
});

const textColumn = (title, value) => ({ title, value });
const proseColumn = (title, value) => ({ title, value, wide: true });
const numberColumn = (title, value, decimals) =>
  ({ title, value, cell: (row) => figure(value(row), decimals), numeric: true });
// `describe` gives a row's state and the word for it.
const stateColumn = (title, describe) => ({
  title,
  value: (row) => STATES[describe(row)[0]].rank,
  text: (row) => describe(row)[1],
  cell: (row) => badge(...describe(row)),
});
// A few of the names are shown, and all are searched and printed.
const namesColumn = (title, names) => ({
  title,
  value: (row) => someOf(names(row)),
  cell: (row, isPrinted) => (isPrinted ? foldNames : someOf)(names(row)),
  text: (row) => names(row).join("\n"),
  wide: true,
});

"use strict";
// The top of the page: the verdict, and the list for the person in the machine room.

const AREAS = {
  fabric: "Fabric",
  hosts: "Hosts",
  performance: "Performance",
  clusterkit: "ClusterKit",
  firmware: "Updates",
};
const FLOW_TITLES = { health: "health check", return_to_service: "return to service" };
const titleOfReport = (report) => `InfiniBand ${FLOW_TITLES[report.flow] || "bring-up"}`;

function verdictInWords(report) {
  const faults = report.todo.filter((job) => job.severity === "error").length;
  const warnings = report.todo.length - faults;
  const toLookAt = `${counted(warnings, "warning")} to look at`;
  if (faults > 0) return `${counted(faults, "fault")} to mend` + (warnings > 0 ? `, and ${toLookAt}.` : ".");
  return warnings > 0 ? `No fault, but ${toLookAt}.` : "Everything that was checked is in order.";
}

function scopeOf(report, area) {
  if (area === "hosts") return counted(report.hosts, "host");
  if (!report.checked.includes(area)) return "";
  return {
    fabric: () => (report.fabrics.length > 1 ? `${report.fabrics.length} fabrics, ` : "") +
      `${counted(report.fabric.switches, "switch", "switches")}, ${counted(report.fabric.links, "link")}`,
    performance: () => `${counted(report.ports.length, "port")}, ${counted(report.pairs.length, "pair")}`,
    clusterkit: () => counted(report.clusterkit_pairs.length, "pair"),
    firmware: () => {
      const aimed = report.versions.filter((row) => row.target !== null);
      const reached = aimed.filter((row) => ["current", "updated"].includes(row.status));
      return `${wholeNumber(devicesIn(reached))} of ${wholeNumber(devicesIn(aimed))} at their target`;
    },
  }[area]();
}

function verdictHeader(report) {
  const areas = Object.keys(AREAS).filter((area) => area !== "clusterkit" || report.verdicts[area] !== "skipped");
  const word = { pass: "Pass", warn: "Pass with warnings", fail: "Fail" }[report.verdict];
  return html("header", {},
    html("p", { class: "title" }, html("b", {}, titleOfReport(report)), timeOfRun(report.run)),
    html("div", { id: "verdict", class: report.verdict },
      sign(report.verdict), html("div", {}, html("h1", {}, word), html("p", {}, verdictInWords(report)))),
    report.partial && html("p", { id: "partial", class: "notice skipped" },
      html("b", {}, "Partial run. "), `The verdict is on ${counted(report.hosts, "host")}, not on the whole cluster.`),
    report.soak && html("p", { id: "soak", class: "notice skipped" }, report.soak.summary.join(" ")),
    report.left_drained.length > 0 && html("p", { id: "left-drained", class: "notice warn" },
      html("b", {}, report.flow === "return_to_service" ? "Left drained: " : "Left drained by the bring-up: "),
      report.left_drained.join(", ")),
    html("div", { class: "tiles" }, areas.map((area) =>
      html("div", {}, html("h3", {}, AREAS[area]), badge(report.verdicts[area]), note(scopeOf(report, area))))));
}

function todoItem(report, job, index) {
  const state = STATE_OF_SEVERITY[job.severity];
  const times = job.findings.filter((at) => report.findings[at].check === job.check).length;
  return html("li", { id: `item-${index + 1}` },
    html("input", { type: "checkbox", "aria-label": `Item ${index + 1} is done` }),
    html("span", { class: "number" }, index + 1),
    html("div", {},
      html("h3", {}, report.titles[job.check], times > job.lines.length && ` (${wholeNumber(times)} times)`),
      job.lines.map((line) => html("p", {}, line))),
    badge(state, job.severity === "error" ? "Fault" : "Warning"));
}

function printTodoOnly() {
  document.body.classList.add("todo-only");
  window.addEventListener("afterprint", () => document.body.classList.remove("todo-only"), { once: true });
  window.print();
}

function todoSection(report) {
  const FIRST_ITEMS = 20;
  if (report.todo.length === 0) return [note("Nothing.")];
  const list = html("ol", { class: "todo" }, report.todo.slice(0, FIRST_ITEMS).map((job, index) => todoItem(report, job, index)));
  const more = html("button", { class: "action", onclick: showAll }, `Show all ${wholeNumber(report.todo.length)}`);
  more.hidden = report.todo.length <= FIRST_ITEMS;
  function showAll() {
    for (let index = list.children.length; index < report.todo.length; ++index) list.append(todoItem(report, report.todo[index], index));
    more.hidden = true;
  }
  window.addEventListener("beforeprint", showAll);
  // The map links to items that may not be drawn yet.
  window.addEventListener("click", (event) => event.target.closest("a[href^='#item-']") && showAll(), true);
  const print = html("button", { class: "action", onclick: printTodoOnly }, "Print this list");
  return [list, html("div", { class: "foot" }, more, print), cablesTable(report)];
}

"use strict";
// The top of the page: which cluster it is about, the verdict, and what the verdict is on.

const AREAS = {
  fabric: "Fabric",
  hosts: "Hosts",
  performance: "Performance",
  clusterkit: "ClusterKit",
  firmware: "Versions",
};
const FLOW_TITLES = { health: "health check", return_to_service: "return to service" };
const titleOfReport = (report) => `InfiniBand ${FLOW_TITLES[report.flow] || "bring-up"}${report.cluster ? ` of ${report.cluster}` : ""}`;

// A fabric has no name of its own, so it is called after the port that it was scanned from, or after its master.
function nameOfFabric({ number, from, master }) {
  const known = from ? `from ${from}` : master?.match(/^(.*) \(0x/) && `master ${master.match(/^(.*) \(0x/)[1]}`;
  return `fabric ${number}${known ? ` (${known})` : ""}`;
}
const fabricsOfReport = (report) => inSentence(report.fabrics.map(nameOfFabric));
const fullTitle = (report) => [titleOfReport(report), fabricsOfReport(report), timeOfRun(report.run)].filter(Boolean).join(", ");

function verdictInWords(report) {
  const faults = report.todo.filter((job) => job.severity === "error").length;
  const warnings = report.todo.length - faults;
  const toLookAt = `${counted(warnings, "warning")} to look at`;
  if (faults > 0) return `${counted(faults, "fault")} to mend` + (warnings > 0 ? `, and ${toLookAt}.` : ".");
  if (warnings > 0) return `No fault, but ${toLookAt}.`;
  return report.acknowledged.length > 0 ? "No open finding." : "Everything that was checked is in order.";
}

// What the verdict leaves out, with links to the lists.
function besideVerdict(report) {
  const elsewhere = report.acknowledged_findings.filter((finding) => finding.elsewhere).length;
  const hosts = report.hosts + report.maintenance.length;
  const unchecked = hosts - report.coverage.checked_hosts;
  const left = [
    unchecked > 0 && `${wholeNumber(unchecked)} of ${counted(hosts, "host")}`,
    report.skipped.length > 0 && counted(report.skipped.length, "item"),
  ].filter(Boolean);
  return html("p", { class: "beside" },
    report.acknowledged_count > 0 &&
      html("a", { id: "acknowledged-count", href: "#acknowledged" }, counted(report.acknowledged_count, "acknowledged finding")),
    elsewhere > 0 && html("a", { href: "#acknowledged" }, `${counted(elsewhere, "finding")} elsewhere on the fabric`),
    left.length > 0 && html("a", { id: "unchecked-count", href: "#skipped" }, `Not checked: ${left.join(", and ")}`));
}

function tile(report, area) {
  const { counts, left_out: leftOut, in_part: inPart } = report.coverage.areas[area];
  const verdict = report.verdicts[area];
  return html("div", { "data-area": area }, html("h3", {}, AREAS[area]),
    verdict === "pass" && inPart ? badge("skipped", "Checked in part") : badge(verdict),
    counts.map((line) => html("p", {}, line)),
    leftOut.length > 0 && note(`Left out: ${leftOut.join("; ")}.`));
}

function verdictHeader(report) {
  const areas = Object.keys(AREAS).filter((area) => area !== "clusterkit" || report.verdicts[area] !== "skipped");
  const word = { pass: "Pass", warn: "Pass with warnings", fail: "Fail" }[report.verdict];
  return html("header", {},
    html("p", { class: "title" }, html("b", {}, titleOfReport(report)), html("span", {}, timeOfRun(report.run))),
    report.fabrics.length > 0 && html("p", { class: "fabrics" }, fabricsOfReport(report).replace("f", "F")),
    html("div", { id: "verdict", class: report.verdict },
      sign(report.verdict), html("div", {}, html("h1", {}, word), html("p", {}, verdictInWords(report)), besideVerdict(report))),
    report.partial && html("p", { id: "partial", class: "notice skipped" },
      html("b", {}, "Partial run. "), `The verdict is on ${counted(report.hosts, "host")}, not on the whole cluster.`),
    Object.entries(report.returns).map(([outcome, hosts]) => html("p", { class: "notice skipped returned" }, html("b", {}, `${outcome}: `), foldNames(hosts))),
    report.soak && html("p", { id: "soak", class: "notice skipped" }, report.soak.summary.join(" ")),
    report.left_drained.length > 0 && html("p", { id: "left-drained", class: "notice warn" },
      html("b", {}, report.flow === "return_to_service" ? "Left drained: " : "Left drained by the bring-up: "),
      foldNames(report.left_drained)),
    html("div", { class: "tiles" }, areas.map((area) => tile(report, area))));
}

"use strict";
// The sections that are tables alone.

const KINDS = { hpcx: "HPC-X", mft: "MFT", ufm_telemetry: "UFM Telemetry" };
const kindOf = (row) => KINDS[row.kind] ?? inWords(row.kind);
const VERSION_STATES = {
  failed: ["fail", "Failed"],
  pending: ["warn", "Not yet active"],
  planned: ["warn", "Not at its target"],
  uncovered: ["warn", "No image"],
  unknown: ["skipped", "Unknown"],
  waiting: ["warn", "Waiting"],
};

function stateOfVersion(row) {
  if (row.status in VERSION_STATES) return VERSION_STATES[row.status];
  if (row.odd) return ["warn", "Odd one out"];
  return ["pass", row.status === "updated" ? "Updated" : row.target === null ? "Like the others" : "At its target"];
}

const VERSION_COLUMNS = [
  stateColumn("State", stateOfVersion),
  textColumn("Device", (row) => row.device),
  textColumn("Kind", kindOf),
  textColumn("Version", (row) => row.current),
  textColumn("Target", (row) => row.target),
];

function devicesIn(versions) {
  return versions.reduce((sum, row) => sum + row.count, 0);
}

function versionsSection(report) {
  if (report.versions.length === 0) return [note("No version was read.")];
  const alike = [...groupBy(report.versions, (row) => [row.kind, row.model, row.current].join("\n")).values()]
    .sort((a, b) => naturally(`${kindOf(a[0])} ${a[0].model}`, `${kindOf(b[0])} ${b[0].model}`) || b.length - a.length);
  const inUse = new DataTable("versions in use", [
    textColumn("Kind", ([row]) => kindOf(row)),
    textColumn("Model", ([row]) => row.model || null),
    textColumn("Version", ([row]) => row.current),
    { title: "Count", value: devicesIn, cell: (rows) => wholeNumber(devicesIn(rows)), numeric: true },
    { title: "Odd", value: ([row]) => (row.odd ? "odd one out" : null), cell: ([row]) => (row.odd ? badge("warn", "Odd one out") : "") },
    namesColumn("On", (rows) => rows.map((row) => row.device)),
  ], alike, { firstRows: 25 });
  const rank = (row) => STATES[stateOfVersion(row)[0]].rank;
  const devices = new DataTable("devices", VERSION_COLUMNS, [...report.versions].sort((a, b) => rank(a) - rank(b)),
    { firstRows: 5, matters: (row) => stateOfVersion(row)[0] !== "pass" });
  return [inUse.element, devices.element];
}

function changesSection(report) {
  if (report.changes.length === 0) return [note("This run changed nothing.")];
  const hosts = new Set(report.host_names);
  const changes = report.changes.map((text) => {
    const [host] = text.split(": ", 1);
    return hosts.has(host) ? { host, what: text.slice(host.length + 2) } : { host: "the fabric", what: text };
  });
  return [new DataTable("changes", [
    proseColumn("Change", ([first]) => first.what),
    { title: "Times", value: (alike) => alike.length, cell: (alike) => wholeNumber(alike.length), numeric: true },
    namesColumn("On", (alike) => alike.map((change) => change.host)),
  ], [...groupBy(changes, (change) => change.what).values()]).element];
}

function checkedSection(report) {
  const areas = Object.keys(AREAS).filter((area) => report.coverage.areas[area].checked.length > 0);
  if (areas.length === 0) return [note("Nothing.")];
  return [
    note("The run checked whether each of these holds. Where one does not, there is a finding."),
    html("div", { class: "side-by-side" },
      areas.map((area) => html("div", {}, html("h3", {}, AREAS[area]), bullets(report.coverage.areas[area].checked)))),
  ];
}

function skippedSection(report) {
  const lost = report.coverage.stages.host_checks?.not_on ?? (report.coverage.checked_hosts === 0 ? report.host_names : []);
  return [
    note(report.skipped.length + lost.length > 0 ? "The verdict says nothing about these." : "Nothing was left out."),
    lost.length > 0 && html("p", { class: "notice skipped" }, html("b", {}, "Hosts that were not checked: "), foldNames(lost)),
    report.skipped.length > 0 &&
      new DataTable("what was left out", [proseColumn("What, and why", (text) => text)], report.skipped, { firstRows: 20 }).element,
  ];
}

function acknowledgedSection(report, cluster) {
  if (report.acknowledged.length === 0) return [note("None.")];
  const marks = cluster.marks.filter((mark) => mark.state === "known");
  return [
    note("These were found, but do not count for the verdict."),
    new DataTable("acknowledged findings", [
      textColumn("Severity", ({ finding }) => WORD_OF_SEVERITY[finding.severity]),
      { ...proseColumn("Finding", ({ finding }) => finding.message),
        cell: ({ finding }, isPrinted) => [finding.message, isPrinted && bullets(placesBeyondText(finding).map(placeInWords))] },
      proseColumn("Reason", ({ finding }) => finding.reason),
    ], marks).element,
    report.acknowledged.slice(marks.length).map((line) => note(line)),
  ];
}

function stateOfDifference({ kind, change, from, to }) {
  if (kind !== "finding") return ["warn", change === "gone" ? "No longer there" : inWords(change)];
  if (change === "gone") return ["pass", "Gone"];
  if (change === "unchecked") return ["skipped", "Not checked again"];
  if (change === "acknowledged") return ["known", "Acknowledged"];
  const words = { acknowledged: "No longer acknowledged", unchecked: "Still there", elsewhere: "Still there", warning: "Now a fault", error: "Now a warning" };
  return [STATE_OF_SEVERITY[to] ?? "fail", words[from] ?? "New"];
}

const DIFFERENCE_COLUMNS = [
  stateColumn("Change", stateOfDifference),
  textColumn("Kind", (difference) => inWords(difference.kind)),
  proseColumn("What", ({ text, reason }) => (reason ? `${text} (${reason})` : text)),
];

function previousSection({ previous }) {
  if (!previous) return [note("There is no earlier report to compare with.")];
  const listed = new Set(previous.differences.map(({ text }) => text));
  const older = (previous.unchecked_findings ?? []).filter(({ message }) => !listed.has(message));
  return [
    note(`The run of ${timeOfRun(previous.run) || "an unknown time"} had the verdict ${previous.verdict}. `,
      previous.differences.length === 0 && "Nothing differs in what both runs checked."),
    previous.differences.length > 0 && new DataTable("differences", DIFFERENCE_COLUMNS, previous.differences).element,
    older.length > 0 && new DataTable("earlier findings that no run has checked again",
      [proseColumn("Finding", (finding) => finding.message)], older, { firstRows: 5 }).element,
  ];
}

const stateOfMark = ({ state, finding }) => [state, state === "known" ? "Acknowledged" : WORD_OF_SEVERITY[finding.severity]];
const MARK_COLUMNS = [
  stateColumn("Severity", stateOfMark),
  { ...numberColumn("Item", (mark) => mark.item, 0), cell: itemLink },
  textColumn("Area", ({ finding }) => AREAS[finding.area]),
  textColumn("Check", ({ finding }) => finding.check),
  proseColumn("Finding", ({ finding }) => finding.message + (finding.reason ? ` (${finding.reason})` : "")),
];

function findingsSection(report, cluster) {
  const marks = cluster.marks.filter((mark) => mark.item);
  return [marks.length === 0 ? note("None.") : new DataTable("findings", MARK_COLUMNS, marks).element];
}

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
  ], alike, 25);
  const rank = (row) => STATES[stateOfVersion(row)[0]].rank;
  const devices = new DataTable("devices", [
    stateColumn("State", stateOfVersion),
    textColumn("Device", (row) => row.device),
    textColumn("Kind", kindOf),
    textColumn("Version", (row) => row.current),
    textColumn("Target", (row) => row.target),
  ], [...report.versions].sort((a, b) => rank(a) - rank(b)), 5);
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

function skippedSection(report) {
  const list = (name, items) => items.length > 0 && new DataTable(name, [proseColumn("What, and why", (text) => text)], items, 20).element;
  return [
    note(report.skipped.length > 0 ? "The verdict says nothing about these." : "Nothing was skipped."),
    list("skipped steps", report.skipped),
    list("acknowledged findings", report.acknowledged),
  ];
}

function previousSection({ previous }) {
  if (!previous) return [note("There is no earlier report to compare with.")];
  const stateOf = ({ kind, change }) => {
    if (change === "unchecked") return ["skipped", "Not checked again"];
    if (kind === "finding") return change === "new" ? ["fail", "New"] : ["pass", "Gone"];
    return ["warn", inWords(change)];
  };
  return [
    note(`The run of ${timeOfRun(previous.run) || "an unknown time"} had the verdict ${previous.verdict}. `,
      previous.differences.length === 0 && "Nothing differs."),
    previous.differences.length > 0 && new DataTable("differences", [
      stateColumn("Change", stateOf),
      textColumn("Of", (difference) => inWords(difference.kind)),
      proseColumn("What", (difference) => difference.text),
    ], previous.differences).element,
  ];
}

function findingsSection(report) {
  const rows = report.todo.flatMap((job, index) => job.findings.map((at) => ({ item: index + 1, ...report.findings[at] })));
  if (rows.length === 0) return [note("None.")];
  return [new DataTable("findings", [
    stateColumn("Severity", (row) => [STATE_OF_SEVERITY[row.severity], row.severity === "error" ? "Fault" : "Warning"]),
    numberColumn("Item", (row) => row.item, 0),
    textColumn("Area", (row) => AREAS[row.area]),
    textColumn("Check", (row) => row.check),
    proseColumn("Finding", (row) => row.message),
  ], rows).element];
}

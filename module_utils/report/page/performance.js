"use strict";
// The heat maps and the tables of measurements. Darker is worse, and each cell has its figure.

const MOST_PORT_CELLS = 200;
const LEAVES_IN_A_ROW = 20;
const PORT_STATES = {
  good: ["pass", "Good"],
  slow: ["fail", "Slow"],
  unknown: ["warn", "Cannot tell"],
  untested: ["skipped", "Not tested"],
};
const stateOfPort = (port) => PORT_STATES[port.status] ?? PORT_STATES.unknown;
const PORT_COLUMNS = [
  stateColumn("State", stateOfPort),
  textColumn("Port", (port) => port.port),
  textColumn("Leaf", (port) => port.leaf),
  numberColumn("Gb/s", (port) => port.bandwidth_gbps, 1),
  numberColumn("Latency, µs", (port) => port.latency_us, 2),
];

// A measure gives each port a figure and a shade, from 0 to 4.
function bandwidthMeasure(report) {
  const STEPS = [97, 93, 85, 70];
  // A port is held against the best of its kind, or against what its link should carry if all of them are slow.
  const best = new Map();
  for (const { floor_gbps: floor, bandwidth_gbps: gbps } of report.ports) best.set(floor, Math.max(best.get(floor) ?? 0, gbps ?? 0));
  const yardstick = ({ floor_gbps: floor }) => (best.get(floor) < floor ? (100 * floor) / report.limits.floor_percent : best.get(floor));
  const percent = (port) => (100 * port.bandwidth_gbps) / yardstick(port);
  return {
    title: "Bandwidth, Gb/s",
    value: (port) => port.bandwidth_gbps,
    text: (value) => value.toFixed(value < 10 ? 1 : 0),
    badness: (port) => -percent(port),
    shade: (port) => STEPS.filter((step) => percent(port) < step).length,
    sign: (port) => ({ slow: "✕", unknown: "?" })[port.status],
    steps: ["near the best", ...STEPS.map((step) => `< ${step}%`)],
  };
}

function latencyMeasure(report) {
  const limit = report.limits.latency_warning_us;
  const steps = [0.7, 0.85, 1, 2].map((share) => share * limit);
  return {
    title: "Latency, µs",
    value: (port) => port.latency_us,
    text: (value) => value.toFixed(value < 100 ? 1 : 0),
    badness: (port) => port.latency_us,
    shade: (port) => steps.filter((step) => port.latency_us > step).length,
    sign: (port) => (port.latency_us > limit ? "!" : null),
    steps: [`≤ ${steps[0].toFixed(1)}`, ...steps.map((step) => `> ${step.toFixed(1)}`)],
  };
}

// It stands for the worst of `ports`. One without a figure shows unless another is known to be bad.
function heatCell(measure, name, ports, select) {
  const measured = ports.filter((port) => measure.value(port) !== null);
  const worst = measured.reduce((a, b) => (measure.badness(b) > measure.badness(a) ? b : a), measured[0]);
  const mark = ports.map(measure.sign).filter(Boolean).sort().at(-1) ?? (measured.length < ports.length ? "–" : "");
  const text = worst ? measure.text(measure.value(worst)) : "";
  const title = ports.length === 1 ? ports[0].port : `${name}: ${counted(ports.length, "port")}${worst ? `, the worst is ${worst.port}` : ""}`;
  return html("button", { class: `cell ${worst ? `shade${measure.shade(worst)}` : "blank"}`, title, onclick: select }, mark, text);
}

// By leaf switch, or where that is not known, by runs of ports in the order of their names.
function portsByLeaf(ports) {
  const sorted = [...ports].sort((a, b) => naturally(a.port, b.port));
  const loose = sorted.filter((port) => port.leaf === null);
  const groups = [...groupBy(sorted.filter((port) => port.leaf !== null), (port) => port.leaf)].sort(([a], [b]) => naturally(a, b));
  return [...groups, ...inRuns(loose, Math.max(20, Math.ceil(loose.length / 500))).map((run) => [`from ${run[0].port}`, run])];
}

const labelledRow = (name, cells) =>
  html("div", { class: "leaf" }, html("span", { title: name }, name), html("div", { class: "cells" }, cells));

function heatMap(measure, groups, isGrouped, table) {
  const portRow = ([name, ports]) => labelledRow(name, ports.map((port) => heatCell(measure, name, [port], () => table.find(port.port, true))));
  const opened = html("div", { class: "opened" });
  const leafRow = (leaves) => {
    const open = (leaf) => {
      opened.replaceChildren(portRow(leaf));
      row.after(opened);
    };
    const row = labelledRow(`${leaves[0][0]} …`, leaves.map((leaf) => heatCell(measure, ...leaf, () => open(leaf))));
    return row;
  };
  return html("figure", { class: "heat" }, html("h3", {}, measure.title),
    isGrouped ? inRuns(groups, LEAVES_IN_A_ROW).map(leafRow) : groups.map(portRow),
    legend(measure.steps.map((text, shade) => [html("span", { class: `swatch shade${shade}` }), text])));
}

function pairTable(name, pairs) {
  const slowestFirst = [...pairs].sort((a, b) => a.ok - b.ok || a.bandwidth_gbps - b.bandwidth_gbps);
  return new DataTable(name, [
    stateColumn("State", (pair) => (pair.ok ? ["pass", "Good"] : ["fail", pair.error ? "Failed" : "Slow"])),
    textColumn("Server", (pair) => pair.server),
    textColumn("Client", (pair) => pair.client),
    ...(pairs.some((pair) => pair.round !== null) ? [numberColumn("Round", (pair) => pair.round, 0)] : []),
    numberColumn("Gb/s", (pair) => pair.bandwidth_gbps, 1),
    numberColumn("Floor", (pair) => pair.floor_gbps, 1),
    numberColumn("Latency, µs", (pair) => pair.latency_us, 2),
    numberColumn("99th percentile", (pair) => pair.latency_p99_us, 2),
    ...(pairs.some((pair) => pair.error) ? [proseColumn("Error", (pair) => pair.error)] : []),
  ], slowestFirst, { firstRows: 5, matters: (pair) => !pair.ok }).element;
}

function portHeatMaps(report) {
  const rank = (port) => STATES[stateOfPort(port)[0]].rank;
  const table = new DataTable("ports", PORT_COLUMNS, [...report.ports].sort((a, b) => rank(a) - rank(b) || a.bandwidth_gbps - b.bandwidth_gbps),
    { firstRows: 5, matters: (port) => port.status !== "good" });
  const groups = portsByLeaf(report.ports);
  const isGrouped = report.ports.length > MOST_PORT_CELLS;
  const fitSideBySide = !isGrouped && groups.every(([, ports]) => ports.length <= 8);
  return [
    note(isGrouped ? "A cell is a leaf switch, in the order of their names, and shows its worst port. Click it for the others. " : "A cell is a host's port. ",
      "✕ slow, ? in a slow pair whose cause is not known, ! above the limit, – not measured."),
    html("div", { class: fitSideBySide ? "side-by-side" : null },
      [bandwidthMeasure, latencyMeasure].map((measure) => heatMap(measure(report), groups, isGrouped, table))),
    table.element,
  ];
}

function performanceSection(report) {
  const { floor_percent: floor, peer_percent: peer, latency_warning_us: typical, latency_p99_us: tail } = report.limits;
  return [
    report.ports.length > 0 ? portHeatMaps(report) : note("No port was measured."),
    report.pairs.length > 0 && [
      pairTable("pairs", report.pairs),
      note(`A pair must reach ${floor}% of what its slower link or PCIe slot carries, and ${peer}% of the best pair of its kind. `,
        `Latency warns above ${typical}\u00a0µs, and its 99th percentile fails above ${tail}\u00a0µs.`),
    ],
    report.clusterkit_pairs.length > 0 && pairTable("ClusterKit's pairs", report.clusterkit_pairs),
  ];
}

"use strict";
// What the scan read of the cables: the links with the most errors, the kinds of plugs, and every plug.

const errorRate = (rate) => (rate === null ? "–" : rate === 0 ? "0" : rate.toExponential(1).replace(".0e", "e"));
const rateColumn = (title, value) => ({ title, value, cell: (row) => errorRate(value(row)), numeric: true });

const isMarked = (plug) => plug.link.marks !== undefined;

function readPlugs(report, cluster) {
  return report.cables.map(([at, port, model, serial, temperature, power, raw, effective, symbol, judged, limit]) => {
    const node = cluster.nodes[at];
    const plug = { node, port, model: report.cable_models[model], serial, temperature, power, raw, effective, symbol, judged, limit };
    // A plug in a port without a link stands alone.
    plug.link = node.ports.get(port) ?? plug;
    return plug;
  });
}

const plugColumn = (title, report) => textColumn(title, ({ node, port }) =>
  `${report.fabrics.length > 1 ? `Fabric ${node.fabric}: ` : ""}${node.name} port ${port}`);
const otherEndColumn = (title) => textColumn(title, ({ node, port, link }) => {
  if (!isLink(link) || link.missing) return null;
  const [peer, peerPort] = endsOfLink(link)[link.node === node && link.port === port ? 1 : 0];
  return `${peer.name} port ${peerPort}`;
});

// By how near it is to its limit, and then by the errors that correction has left and has hidden.
function byErrors(a, b) {
  const share = (plug) => (plug.judged && plug.limit ? plug.judged / plug.limit : 0);
  return share(b) - share(a) || b.symbol - a.symbol || b.effective - a.effective || b.raw - a.raw;
}

function worstLinks(report, plugs) {
  const rated = plugs.filter((plug) => [plug.raw, plug.effective, plug.symbol].some((rate) => rate !== null)).sort(byErrors);
  if (rated.length === 0) return note("No link's error rate was read.");
  const worseEnds = [...groupBy(rated, (plug) => plug.link).values()].map(([worse]) => worse);
  const unjudged = new Set(rated.filter((plug) => plug.judged === null).map((plug) => plug.link)).size;
  return [
    new DataTable("worst links", [
      plugColumn("Errors arrive at", report),
      otherEndColumn("From"),
      rateColumn("Judged", (plug) => plug.judged),
      rateColumn("A fault above", (plug) => plug.limit),
      rateColumn("Symbol", (plug) => plug.symbol),
      rateColumn("Effective", (plug) => plug.effective),
      rateColumn("Raw", (plug) => plug.raw),
      textColumn("Serial number", (plug) => plug.serial),
    ], worseEnds, { matters: isMarked }).element,
    note("Bit error rates at each link's worse end. Raw is before error correction, effective after it, and symbol after retransmission too.",
      unjudged > 0 && ` Not judged at both ends: ${counted(unjudged, "link")}.`),
  ];
}

// A cable's two ends have one serial number, and so have the two ports of a twin plug.
const partsIn = (plugs) => new Set(plugs.map((plug) => plug.serial ?? plug.link)).size;

function cableInventory(report, all) {
  const plugs = all.filter((plug) => plug.serial !== null || plug.model.part_number !== null || plug.model.type !== null);
  if (plugs.length === 0) return note("No plug was read.");
  const models = [...groupBy(plugs, (plug) => plug.model)].map(([model, own]) => ({ ...model, count: partsIn(own) }));
  const files = report.fabrics.map((scan) => scan.cable_inventory).filter(Boolean);
  return [
    new DataTable("cable models", [
      textColumn("Vendor", (model) => model.vendor),
      textColumn("Part number", (model) => model.part_number),
      textColumn("Type", (model) => model.type),
      { title: "Length, m", value: (model) => model.length_m, numeric: true },
      textColumn("Firmware", (model) => model.firmware),
      { title: "Count", value: (model) => model.count, cell: (model) => wholeNumber(model.count), numeric: true },
    ], models.sort((a, b) => b.count - a.count)).element,
    new DataTable("cable inventory", [
      plugColumn("Plug", report),
      otherEndColumn("Other end"),
      textColumn("Part number", (plug) => plug.model.part_number),
      textColumn("Serial number", (plug) => plug.serial),
      textColumn("Firmware", (plug) => plug.model.firmware),
      numberColumn("°C", (plug) => plug.temperature, 0),
      numberColumn("Weakest lane, dBm", (plug) => plug.power, 1),
    ], plugs, { firstRows: 5, matters: isMarked }).element,
    note(`The whole inventory is in ${files.join(" and ")}, beside this page.`),
  ];
}

function cablesSection(report, cluster) {
  cluster.plugs = readPlugs(report, cluster);
  if (cluster.plugs.length === 0) return [note("No cable was read.")];
  return [worstLinks(report, cluster.plugs), cableInventory(report, cluster.plugs)];
}

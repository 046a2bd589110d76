"use strict";
// All that the report knows of one host, switch, adapter, port or cable.

// The nodes and the links that a hit of the search is about.
function extentOf(cluster, { host, node, port, link }) {
  if (link || port !== undefined) {
    const links = [link ?? node.ports.get(port)].filter(Boolean);
    return { links, nodes: links.map((own) => own.peer).filter((peer) => peer.tier === 0) };
  }
  const nodes = node ? [node] : cluster.adapters.get(keyOfHost(host)) ?? [];
  return { nodes, links: [...new Set(nodes.flatMap((own) => [...own.ports.values()]))] };
}

function whereabouts(cluster, node) {
  const pod = (node.leaf ?? node).pod;
  const hasPods = cluster.pods.filter((one) => one.fabric === node.fabric).length > 1;
  const known = [
    node.tier > 0 && `${tierName(node.tier)} switch`,
    node.missing && "missing from the fabric",
    pod && hasPods && `pod ${pod.number} (${pod.name})`,
    node.rack && `rack ${node.rack.replace(/^rack\s*/i, "")}`,
    node.unit && `U${node.unit}`,
  ].filter(Boolean);
  return known.length > 0 && `${node.name}: ${known.join(", ")}.`;
}

function factsOf(cluster, hit, { nodes, links }) {
  const { report } = cluster;
  const ends = hit.host ? nodes.slice(0, 1) : hit.link || hit.port !== undefined ? links.flatMap((link) => [link.node, link.peer]) : nodes;
  return [
    report.maintenance.includes(hit.host) && "In maintenance, so it was not checked.",
    report.coverage.stages.host_checks?.not_on?.includes(hit.host) && "Its own checks did not run.",
    report.left_drained.includes(hit.host) && "Left drained.",
    hit.host && nodes.length === 0 && report.nodes.length > 0 && "No adapter on the map has its name.",
    hit.port !== undefined && links.length === 0 && "This port has no link.",
    ...ends.map((node) => whereabouts(cluster, node)),
  ].filter(Boolean).join(" ");
}

function marksOf(cluster, hit, { nodes, links }) {
  const marks = new Set([...nodes, ...links].flatMap((place) => [...(place.marks ?? []), place.cause]));
  const hosts = new Set(hit.host ? [keyOfHost(hit.host)] : nodes.filter((node) => node.tier === 0).map((node) => keyOfHost(node.name)));
  const isOfHost = ({ host, device }) => host !== null && hosts.has(keyOfHost(host)) && (hit.host || device === null);
  const namesPort = ({ places, fabric }) => (fabric ?? hit.node?.fabric) === hit.node?.fabric &&
    places.flat().some((end) => end.node === hit.node?.name && end.port === hit.port);
  return cluster.marks.filter((mark) => marks.has(mark) || isOfHost(mark.finding) || namesPort(mark.finding));
}

function detailsOf(cluster, hit) {
  const { report } = cluster;
  const extent = extentOf(cluster, hit);
  const links = new Set(extent.links);
  const names = [hit.host, hit.node && extent.links.length === 0 && hit.name, ...extent.nodes.map((node) => node.name)].filter(Boolean);
  const keys = names.map((name) => name.toLowerCase());
  // Such as "gpu01 mlx5_0 port 2" for the host gpu01, or "gpu01: reboot".
  const isOwn = (text) => keys.some((key) => text.toLowerCase().startsWith(key) && /^($|[ :])/.test(text.slice(key.length)));
  const ownEnds = new Set(extent.links.flatMap((link) => endsOfLink(link).map(([node, port]) => `${node.name} port ${port}`)));
  const phrases = [...names, ...ownEnds].map((name) => ` ${wordsOf(name).join(" ")} `);
  const isNamedIn = (text) => phrases.some((phrase) => ` ${wordsOf(text).join(" ")} `.includes(phrase));
  const table = (name, columns, rows) => rows.length > 0 && new DataTable(name, columns, rows).element;
  const marks = marksOf(cluster, hit, extent);
  const unchecked = (report.previous?.unchecked_findings ?? []).filter(({ message }) => isNamedIn(message));
  const places = new Set(hit.link || hit.port !== undefined ? extent.links : hit.node?.tier > 0 ? extent.nodes : [...extent.nodes, ...extent.links]);
  const pasts = report.fabrics.flatMap((scan) => scan.history?.links ?? [])
    .filter(({ ends }) => ends.some((end) => ownEnds.has(`${end.node} port ${end.port}`)));
  return html("div", { class: "details" },
    html("h2", {}, hit.name),
    note(factsOf(cluster, hit, extent), " ", [...places].some(canBeDrawn) && mapLink(cluster, { places, name: hit.name }, "Show on the map")),
    marks.length + unchecked.length === 0 && note("No finding is about it."),
    table("its findings", MARK_COLUMNS, marks),
    table("its earlier findings that were not checked again", [proseColumn("Finding", (finding) => finding.message)], unchecked),
    table("its links", linkColumns(report, extent.links), worstLinksFirst(extent.links)),
    table("its plugs", [
      plugColumn("Plug", report),
      textColumn("Part number", (plug) => plug.model.part_number),
      textColumn("Serial number", (plug) => plug.serial),
      rateColumn("Bit error rate", (plug) => plug.judged ?? plug.effective),
      numberColumn("°C", (plug) => plug.temperature, 0),
      numberColumn("Weakest lane, dBm", (plug) => plug.power, 1),
    ], cluster.plugs.filter((plug) => links.has(plug.link))),
    table("its measurements", PORT_COLUMNS, report.ports.filter((port) => isOwn(port.port) || names.includes(port.leaf))),
    table("its versions", VERSION_COLUMNS, report.versions.filter((row) => isOwn(row.device))),
    table("its past", [textColumn("Link", nameOfPast), PAST_COLUMN], pasts),
    table("what this run changed on it", [proseColumn("Change", (text) => text)], report.changes.filter(isOwn)),
    table("since the previous run", DIFFERENCE_COLUMNS, (report.previous?.differences ?? []).filter(({ text }) => isNamedIn(text))));
}

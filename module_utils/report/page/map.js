"use strict";
// The fabric by tier. A small one is drawn with every name and cable, a large one as blocks with only its bad links.

const MAP = { width: 1100, left: 74, gap: 8, rowGap: 66, mostNamed: 12, mostBlocks: 40, mostMarks: 200 };

// Nodes and links as objects, each with the worst to-do item that is about it. Missing cables are links, too.
function readFabric(report, number) {
  const all = report.nodes.map(([name, tier, pod, fabric = 1]) => ({ name, tier, pod, fabric, ports: new Map() }));
  const nodes = all.filter((node) => node.fabric === number);
  const links = report.links.filter(([node]) => all[node].fabric === number).map(([node, port, peer, peerPort, rate]) => {
    const link = { node: all[node], port, peer: all[peer], peerPort, rate };
    link.node.ports.set(port, link);
    link.peer.ports.set(peerPort, link);
    if (link.peer.tier === 0 && link.node.tier > 0) link.peer.leaf ??= link.node;
    return link;
  });
  const named = new Map(nodes.map((node) => [node.name, node]));
  const markPlace = (place, mark) => {
    const ends = place.map((end) => ({ node: named.get(end.node) ?? { name: end.node, tier: -1 }, port: end.port }));
    const link = ends.map((end) => end.node.ports?.get(end.port)).find(Boolean);
    if (link) {
      link.mark ??= mark;
    } else if (ends.length === 2) {
      const [upper, lower] = ends.sort((a, b) => b.node.tier - a.node.tier);
      links.push({ node: upper.node, port: upper.port, peer: lower.node, peerPort: lower.port, rate: "", mark, missing: true });
    } else {
      ends[0].node.mark ??= mark;
    }
  };
  report.todo.forEach((job, index) => {
    for (const finding of job.findings.map((at) => report.findings[at])) {
      if (report.fabrics.length > 1 && finding.fabric !== number) continue;
      const mark = { item: index + 1, state: STATE_OF_SEVERITY[finding.severity], finding };
      for (const place of finding.places) markPlace(place, mark);
    }
  });
  return { nodes, links };
}

// Gives each part an equal share of the width: its middle, and the room in it.
function spread(parts, gap = MAP.gap) {
  const share = (MAP.width - MAP.left) / parts.length;
  return parts.map((part, index) => ({ part, x: MAP.left + share * (index + 0.5), room: share - gap }));
}

function boxShape(box, attributes, ...children) {
  return svg("rect", { x: box.x - box.width / 2, y: box.y, width: box.width, height: box.height, rx: 3, ...attributes }, children);
}

function labelledBox(box, text, classes, onclick) {
  return svg("g", { class: `node ${classes}`, ...(onclick && { onclick }) }, boxShape(box, {}), svg("title", {}, text),
    svg("text", { x: box.x, y: box.y + box.height / 2 }, shortened(text, Math.max(4, Math.floor(box.width / 7)))));
}

const lanesAbove = (y) => [0.5, 0.2, 0.8].map((share) => y - share * MAP.rowGap);
const markerWidth = (item) => 11 + 7 * String(item).length;

// A fault's is full and round, and a warning's hollow and square.
function markerShape(item, state, { x, y }) {
  return svg("g", { class: `tag ${state}` },
    boxShape({ x, y: y - 9, width: markerWidth(item), height: 18 }, { rx: state === "fail" ? 9 : 2 }), svg("text", { x, y }, item));
}

class FabricDrawing {
  constructor({ nodes, links }, select) {
    this.select = select;
    this.backdrop = [];
    this.shapes = [];
    this.markers = [];
    this.y = nodes.some((node) => node.mark && node.tier > 1) ? MAP.rowGap : 14;
    const switches = nodes.filter((node) => node.tier > 0).sort((a, b) => naturally(a.name, b.name));
    const pods = new Map([...new Set(switches.filter((node) => node.tier === 1).map((node) => node.pod))].map((pod, index) => [pod, index]));
    for (const node of switches) node.column = pods.get(node.pod) ?? 0;
    switches.sort((a, b) => a.column - b.column);
    const tiers = [...groupBy(switches, (node) => node.tier)].sort(([a], [b]) => b - a);
    const adapters = nodes.filter((node) => node.leaf);
    this.isSmall = tiers.every(([, members]) => members.length <= MAP.mostNamed);
    this.pods = Math.max(1, pods.size);
    for (const [tier, members] of tiers) {
      const name = ["Leaf", "Spine", "Core"][tier - 1] ?? `Tier ${tier}`;
      this.addRow(name, members.length, this.isSmall ? this.namedRow(members) : this.blockRow(members));
    }
    this.addRow("Adapters", adapters.length, this.adapterRow(adapters));
    const drawn = links.filter((link) => link.node.box);
    const bad = drawn.filter((link) => link.mark);
    this.addGoodLinks(drawn.filter((link) => !link.mark));
    const marked = [...bad, ...switches.filter((node) => node.mark)].sort((a, b) => a.mark.item - b.mark.item);
    this.unmarked = Math.max(0, marked.length - MAP.mostMarks);
    for (const one of marked.slice(0, MAP.mostMarks)) one.peer ? this.addBadLink(one) : this.addBadNode(one);
    this.element = svg("svg", { class: "map", viewBox: `0 0 ${MAP.width} ${this.y - MAP.rowGap + 10}`, "aria-label": "The fabric by tier" },
      this.backdrop, this.shapes, this.markers.map(({ element }) => element));
  }

  addRow(name, count, height) {
    const middle = this.y + height / 2;
    this.shapes.push(svg("text", { class: "tier", x: 0, y: middle - 7 }, name),
      svg("text", { class: "count", x: 0, y: middle + 9 }, wholeNumber(count)));
    this.y += height + MAP.rowGap;
  }

  // The rows give each of their nodes a box, and return their height.
  namedRow(nodes) {
    for (const { part: node, x, room } of spread(nodes)) {
      node.box = node.block = { x, y: this.y, width: Math.min(room, 160), height: 30 };
      this.shapes.push(labelledBox(node.box, node.name, node.tier > 0 ? "switch" : "", () => this.select(node.name)));
    }
    return 30;
  }

  // A pod has the same column in each of its rows. The tiers above the pods take the whole width.
  blockRow(nodes) {
    const columns = Math.min(this.pods, MAP.mostBlocks);
    const places = spread(Array.from({ length: nodes[0].pod === 0 ? 1 : columns }), columns > 16 ? 3 : MAP.gap);
    const groups = groupBy(nodes, (node) => Math.floor((node.column * columns) / this.pods));
    const pitch = places[0].room > 60 ? 14 : 9;
    const across = Math.max(1, Math.floor((places[0].room - 4) / pitch));
    const height = Math.ceil(Math.max(...[...groups.values()].map((group) => group.length)) / across) * pitch + 8;
    for (const [column, group] of groups) {
      const block = { x: places[column].x, y: this.y, width: places[column].room, height };
      const inRow = Math.ceil(group.length / Math.ceil(group.length / across));
      const step = (block.width - 4) / inRow;
      this.shapes.push(boxShape(block, { class: "block" }));
      group.forEach((node, index) => {
        const x = block.x + ((index % inRow) - (inRow - 1) / 2) * step;
        node.block = block;
        node.box = { x, y: block.y + 5 + Math.floor(index / inRow) * pitch, width: pitch - 2, height: pitch - 2 };
        node.chip = boxShape(node.box, { class: "chip", rx: 1.5, onclick: () => this.select(node.name) }, svg("title", {}, node.name));
        this.shapes.push(node.chip);
      });
    }
    return height;
  }

  adapterRow(adapters) {
    const portOf = (node) => node.ports.values().next().value.port;
    adapters.sort((a, b) => a.leaf.box.x - b.leaf.box.x || portOf(a) - portOf(b));
    if (this.isSmall && adapters.length <= 8) return this.namedRow(adapters);
    for (const [above, group] of groupBy(adapters, (node) => node.leaf.block)) {
      const block = { ...above, y: this.y, height: 24 };
      for (const node of group) node.box = node.block = block;
      this.shapes.push(labelledBox(block, String(group.length), block.width < 45 ? "tight" : ""));
    }
    return 24;
  }

  addGoodLinks(links) {
    for (const [upper, fromUpper] of groupBy(links, (link) => link.node.block)) {
      for (const [lower, bundle] of groupBy(fromUpper, (link) => link.peer.block)) {
        if (!lower) continue;
        const title = svg("title", {}, counted(bundle.length, "link"));
        const top = upper.y + upper.height;
        if (this.isSmall || upper.y === lower.y) {
          this.backdrop.push(svg("path", { class: "link", d: this.route(upper, lower).path }, title));
        } else {
          this.backdrop.push(boxShape({ x: lower.x, y: top, width: lower.width * 0.7, height: lower.y - top }, { class: "bundle", rx: 0 }, title));
        }
      }
    }
  }

  // From the bottom of `upper` to `lower`, with `spots` along it for a marker. A node that the fabric lacks has no box.
  route(upper, lower, shift = 0, gapEnd = lower?.y) {
    const [x, y] = [upper.x + shift, upper.y + upper.height];
    if (!lower) return { path: `M${x},${y}v30`, spots: [{ x, y: y + 30 }] };
    if (gapEnd <= upper.y) {
      const middle = (x + lower.x) / 2;
      return { path: `M${x},${y}Q${middle},${y + 44} ${lower.x},${lower.y + lower.height}`, spots: [{ x: middle, y: y + 22 }] };
    }
    const toX = this.isSmall ? lower.x + shift : Math.min(Math.max(x, lower.x - lower.width / 2 + 2), lower.x + lower.width / 2 - 2);
    const spots = lanesAbove(gapEnd).map((at) => ({ x: x + ((toX - x) * (at - y)) / (lower.y - y), y: at }));
    return { path: `M${x},${y}L${toX},${lower.y}`, spots };
  }

  addBadLink({ node, port, peer, mark, missing }) {
    const way = this.route(node.box, peer.box, this.isSmall ? ((port % 5) - 2) * 6 : 0, peer.block?.y);
    this.shapes.push(svg("path", { class: `bad ${mark.state} ${missing ? "missing" : ""}`, d: way.path }));
    for (const end of [node, peer]) end.chip?.classList.add(mark.state);
    this.addMarker(mark, way.spots);
  }

  addBadNode({ mark, box, block, chip }) {
    chip?.classList.add(mark.state);
    const spot = this.addMarker(mark, lanesAbove(block.y).map((y) => ({ x: box.x, y })));
    if (spot) this.shapes.push(svg("path", { class: `pointer ${mark.state}`, d: `M${box.x},${box.y}L${spot.x},${spot.y}` }));
  }

  // At the first of `spots` that is free, or else beside one. Where there is no room at all, it is left out.
  addMarker({ item, state, finding }, spots) {
    const width = markerWidth(item);
    const isFree = ({ x, y }) => this.markers.every((other) => Math.abs(other.y - y) >= 19 || Math.abs(other.x - x) > (other.width + width) / 2);
    const spot = [0, 0.5, -0.5, 1, -1].flatMap((aside) => spots.map(({ x, y }) => ({ x: x + aside * (width + 1), y }))).find(isFree);
    if (!spot) return null;
    const element = svg("a", { class: "marker", href: `#item-${item}` }, svg("title", {}, finding.message), markerShape(item, state, spot));
    this.markers.push({ ...spot, width, element });
    return spot;
  }
}

function fabricSection(report) {
  if (report.fabrics.length === 0) return [note("The fabric was not scanned.")];
  if (report.fabrics.length === 1) return fabricMap(report, report.fabrics[0]);
  return report.fabrics.flatMap((scan) => [html("h3", {}, `Fabric ${scan.number}, from ${scan.from}`), ...fabricMap(report, scan)]);
}

function routesNote({ routing }) {
  if (routing === null) return note("The routes were not checked.");
  const { pairs, missing_pairs: missing, bisection_gbps: bisection, oversubscription } = routing;
  const hops = Object.entries(routing.hops).map(([cables, count]) => `${wholeNumber(count)} over ${counted(Number(cables), "cable")}`);
  return html("p", { class: "note routes" },
    `Routes between ${counted(pairs, "pair")} of ports: ${[...hops, `${missing > 0 ? wholeNumber(missing) : "none"} missing`].join(", ")}. `,
    `Credit loops: ${routing.credit_loops}.`,
    bisection !== null && ` Bisection bandwidth: ${wholeNumber(bisection)} Gb/s`,
    bisection !== null && (oversubscription > 1 ? `, oversubscribed ${wholeNumber(oversubscription)}:1.` : "."));
}

function fabricMap(report, scan) {
  const fabric = readFabric(report, scan.number);
  if (fabric.nodes.length === 0) return [note("There is no snapshot to draw a map from.")];
  const stateOf = (link) => (link.mark ? [link.mark.state, report.titles[link.mark.finding.check]] : ["pass", "No finding"]);
  const worstFirst = [...fabric.links].sort((a, b) => (a.mark?.item ?? 1e9) - (b.mark?.item ?? 1e9) ||
    (a.node === b.node ? a.port - b.port : naturally(a.node.name, b.node.name)));
  const table = new DataTable("links", [
    stateColumn("State", stateOf),
    numberColumn("Item", (link) => link.mark?.item ?? null, 0),
    textColumn("Node", (link) => link.node.name),
    numberColumn("Port", (link) => link.port, 0),
    textColumn("Peer", (link) => link.peer.name),
    numberColumn("Peer's port", (link) => link.peerPort, 0),
    textColumn("Rate", (link) => link.rate || null),
  ], worstFirst);
  if (scan.switches === 0) return [note("The hosts are cabled to each other, without a switch."), table.element];
  const drawing = new FabricDrawing(fabric, (name) => table.find(name));
  const sample = (state, classes = "") => svg("svg", { width: 56, height: 20 },
    svg("path", { class: `bad ${state} ${classes}`, d: "M2,10h52" }), markerShape("#", state, { x: 28, y: 10 }));
  return [
    note(`Master subnet manager: ${scan.master ?? "none"}. `,
      !drawing.isSmall && "A square is a switch, and a column holds leaves and the spines that join them. ",
      "Click a switch for its links. The numbers are those of the to-do list.",
      drawing.unmarked > 0 && ` Not drawn: ${counted(drawing.unmarked, "more finding")}.`),
    routesNote(scan),
    drawing.element,
    legend([[sample("fail"), "Fault"], [sample("warn"), "Warning"], [sample("fail", "missing"), "Planned, but missing"]]),
    table.element,
  ];
}

"use strict";
// The section on the fabrics: for each its map, its routes, its pods and its links.

const PRINTED_MAP_WIDTH = 1100;
const maps = new Map();  // by the fabric's number

const markOfLink = (link) => link.marks?.[0] ?? link.cause;

function stateOfLink(report, link) {
  const mark = markOfLink(link);
  if (!mark) return ["pass", "No finding"];
  const title = link.marks ? report.titles[mark.finding.check] : "Missing with its switch";
  return [mark.state, mark.state === "known" && !mark.finding.elsewhere ? `Acknowledged: ${title}` : title];
}

function linkColumns(report, links) {
  const port = (title, number, label) => ({
    ...numberColumn(title, number, 0),
    cell: (link) => number(link) + (label(link) ? ` (label ${label(link)})` : ""),
    text: (link) => [number(link), label(link)].join("\n"),
  });
  return [
    stateColumn("State", (link) => stateOfLink(report, link)),
    { ...numberColumn("Item", (link) => markOfLink(link)?.item ?? null, 0), cell: (link) => itemLink(markOfLink(link)) },
    textColumn("Node", (link) => link.node.name),
    port("Port", (link) => link.port, (link) => link.label),
    textColumn("Peer", (link) => link.peer.name),
    port("Peer's port", (link) => link.peerPort, (link) => link.peerLabel),
    ...(links.some((link) => link.cableId) ? [textColumn("Cable ID", (link) => link.cableId ?? null)] : []),
    textColumn("Rate", (link) => link.rate || null),
  ];
}

function worstLinksFirst(links) {
  const names = new Map([...new Set(links.map((link) => link.node))].sort((a, b) => naturally(a.name, b.name)).map((node, rank) => [node, rank]));
  const rank = (link) => (markOfLink(link) ? markOfLink(link).item ?? 1e9 : 2e9);
  return [...links].sort((a, b) => rank(a) - rank(b) || names.get(a.node) - names.get(b.node) || a.port - b.port);
}

// The map is one stop for the Tab key, and the arrow keys go from switch to switch.
function makeSwitchesSelectable(switches, select) {
  const nearest = (from, key) => {
    const [alongX, alongY] = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[key];
    const offset = ({ box }) => [(box.x - from.box.x) * alongX + (box.y - from.box.y) * alongY, (box.x - from.box.x) * alongY + (box.y - from.box.y) * alongX];
    const distance = (to) => offset(to)[0] + Math.abs(offset(to)[1]) * (alongX ? 1000 : 0.2);
    return switches.filter((to) => offset(to)[0] > 0.5).sort((a, b) => distance(a) - distance(b))[0] ?? from;
  };
  switches.forEach((one, index) => {
    const onkeydown = (event) => {
      if (event.key === "Enter" || event.key === " ") {
        select(one.node);
      } else if (event.key.startsWith("Arrow")) {
        const next = nearest(one, event.key).shape;
        one.shape.tabIndex = -1;
        next.tabIndex = 0;
        next.focus();
      } else {
        return;
      }
      event.preventDefault();
    };
    filled(one.shape, { role: "button", tabindex: index === 0 ? 0 : -1, onclick: () => select(one.node), onkeydown }, []);
  });
}

// Draws itself for the width that it has, so that a phone need not shrink it.
class FabricMap {
  constructor(fabric, name, select) {
    Object.assign(this, { fabric, name, select, chosen: {} });
    this.element = html("figure", { tabindex: -1 });
    onPrint((isPrinted) => (isPrinted ? this.draw(PRINTED_MAP_WIDTH, {}) : this.draw()));
    window.addEventListener("resize", () => !matchMedia("print").matches && this.width !== this.room() && this.draw());
  }

  room() {
    return Math.max(300, document.querySelector("main").clientWidth);
  }

  draw(width = this.room(), chosen = this.chosen) {
    this.width = width;
    let drawing = new FabricDrawing(this.fabric, { width, lanes: 3, chosen });
    if (drawing.unmarked.length > 0) drawing = new FabricDrawing(this.fabric, { width, lanes: 7, chosen });
    drawing.element.setAttribute("aria-label", `The map of ${this.name}`);
    makeSwitchesSelectable(drawing.switches, this.select);
    const items = [...new Set(drawing.unmarked.map((mark) => mark.item).filter(Boolean))].sort((a, b) => a - b);
    this.element.replaceChildren(...[
      (chosen.item || chosen.places) && html("p", { class: "chosen-note" }, `The map shows ${chosen.name ?? `item ${chosen.item}`}. `,
        chosen.item && [html("a", { href: `#item-${chosen.item}` }, "Back to the item"), " "],
        html("button", { class: "action", onclick: () => this.show({}) }, "Show all")),
      drawing.element,
      !drawing.isSmall && note("A square is a switch.", this.fabric.pods.length > 1 && " A column holds a pod: leaves, and the spines that join them."),
      drawing.unmarked.length > 0 && html("p", { class: "note unmarked" }, `There is no room for ${counted(drawing.unmarked.length, "marker")}`,
        items.length > 0 && `, of the items ${foldNames(items.map((item) => `#${item}`)).replace(/[#[\]]/g, "").replace(/,\s*/g, ", ")}`,
        ". The table of links has every one, and each item's link to the map shows where it is."),
    ].filter(Boolean));
  }

  show(chosen) {
    this.chosen = chosen;
    this.draw();
    const target = this.element.querySelector(".marker.chosen") ?? this.element;
    target.focus({ preventScroll: true });
    this.element.scrollIntoView();
    (this.element.querySelector(".marker.chosen, .map .chosen") ?? this.element).scrollIntoView({ block: "nearest" });
  }
}

// `chosen` is an `item` of the to-do list, or `places` and their `name`.
function mapLink(cluster, chosen, text = "Map") {
  const onclick = (event) => {
    event.preventDefault();
    const places = chosen.places ? [...chosen.places] : cluster.marks.flatMap((mark) => (mark.item === chosen.item ? mark.places : []));
    const fabrics = new Set(places.filter(canBeDrawn).map(fabricOf));
    for (const number of [...fabrics].sort((a, b) => b - a)) maps.get(number).show(chosen);
  };
  return html("a", { class: "to-map", href: "#fabric", onclick }, text);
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

function podsTable(pods) {
  const inTier = (pod, tier) => pod.switches.filter((node) => node.tier === tier);
  const itemsOf = (pod) => pod.items ??= [...new Set(pod.switches.flatMap((node) => [node, ...node.ports.values()])
    .flatMap((place) => [...(place.marks ?? []), ...(place.peer?.tier === 0 ? place.peer.marks ?? [] : [])]).map((mark) => mark.item).filter(Boolean))].sort((a, b) => a - b);
  return new DataTable("pods", [
    numberColumn("Pod", (pod) => pod.number, 0),
    { ...textColumn("Name", (pod) => pod.name), text: (pod) => [pod.name, ...pod.switches.map((node) => node.name)].join("\n") },
    numberColumn("Leaves", (pod) => inTier(pod, 1).length, 0),
    numberColumn("Spines", (pod) => inTier(pod, 2).length, 0),
    { ...proseColumn("Items", (pod) => itemsOf(pod).join(", ")), cell: (pod) => itemsOf(pod).map((item) => [itemLink({ item }), " "]) },
  ], pods, { firstRows: 5 }).element;
}

function oneFabric(report, cluster, scan) {
  const isOwn = (place) => fabricOf(place) === scan.number;
  const fabric = { nodes: cluster.nodes.filter(isOwn), links: cluster.links.filter(isOwn), pods: cluster.pods.filter(isOwn), marks: cluster.marks };
  if (fabric.nodes.length === 0) return [note("There is no snapshot to draw a map from.")];
  const table = new DataTable("links", linkColumns(report, fabric.links), worstLinksFirst(fabric.links), { matters: markOfLink });
  if (!fabric.nodes.some((node) => node.tier > 0)) return [note("The hosts are cabled to each other, without a switch."), table.element];
  maps.set(scan.number, new FabricMap(fabric, nameOfFabric(scan), (node) => table.find(node.name, true)));
  const sample = (state, text, classes = "") => svg("svg", { width: 56, height: 20, "aria-hidden": "true" },
    svg("path", { class: `bad ${state} ${classes}`, d: "M2,10h52" }), markerShape(text, state, { x: 28, y: 10 }));
  return [
    note(`Master subnet manager: ${scan.master ?? "none"}. The numbers are those of the to-do list. `,
      html("span", { class: "hint" }, "Choose a switch to list its links: click it, or use the arrow keys and Enter.")),
    routesNote(scan),
    maps.get(scan.number).element,
    legend([[sample("fail", "#"), "Fault"], [sample("warn", "#"), "Warning"], [sample("fail", "#", "missing"), "Missing"],
      [sample("known", STATES.known.sign), report.flow === "return_to_service" ? "Acknowledged, or not of these hosts" : "Acknowledged"]]),
    table.element,
    fabric.pods.length > 1 && podsTable(fabric.pods),
  ];
}

function fabricSection(report, cluster) {
  const heading = (scan) => report.fabrics.length > 1 && html("h3", { class: "fabric" }, nameOfFabric(scan).replace("f", "F"));
  return [
    report.read_as.map((sentence) => note(sentence.replace(/^expected:/, "The cabling plan:"))),
    report.fabrics.length === 0 && note("The fabric was not scanned."),
    report.fabrics.map((scan) => [heading(scan), oneFabric(report, cluster, scan)]),
  ];
}

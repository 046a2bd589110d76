"use strict";
// Draws a fabric by tier. A small one has every name and cable. A large one has blocks, and only its bad links.

const MAP = { left: 74, gap: 8, namedWidth: 84, blockWidth: 25, lane: 20, mostMarkers: 200, mostPaths: 2000 };

const isLink = (place) => place.peer !== undefined;
const canBeDrawn = (place) => (isLink(place) ? place.node.tier > 0 : place.tier > 0 || place.leaf !== undefined);
const fabricOf = (place) => (isLink(place) ? place.node : place).fabric;

function boxShape(box, attributes, ...children) {
  return svg("rect", { x: box.x - box.width / 2, y: box.y, width: box.width, height: box.height, rx: 3, ...attributes }, children);
}

function labelledBox(box, text, title, classes) {
  return svg("g", { class: `node ${classes}` }, boxShape(box, {}), svg("title", {}, title),
    svg("text", { x: box.x, y: box.y + box.height / 2 }, shortened(text, Math.max(5, Math.floor(box.width / 7)))));
}

const markerWidth = (text) => 11 + 7 * String(text).length;

// A fault's is full and round, and the others are hollow and square.
function markerShape(text, state, { x, y }) {
  return svg("g", { class: `tag ${state}` },
    boxShape({ x, y: y - 9, width: markerWidth(text), height: 18 }, { rx: state === "fail" ? 9 : 2 }), svg("text", { x, y }, text));
}

// `lanes` is how many markers fit above each other between two rows. `chosen` has the `item` or the `places` to stress.
class FabricDrawing {
  constructor({ nodes, links, marks, pods }, { width, lanes, chosen }) {
    Object.assign(this, { width, lanes, chosen, rowGap: lanes * MAP.lane + 6, backdrop: [], shapes: [], markers: [], switches: [] });
    this.boxes = new Map();
    this.blocks = new Map();
    const switches = nodes.filter((node) => node.tier > 0).sort((a, b) => a.pod?.number - b.pod?.number || naturally(a.name, b.name));
    const tiers = [...groupBy(switches, (node) => node.tier)].sort(([a], [b]) => b - a);
    const adapters = nodes.filter((node) => node.leaf);
    this.mostNamed = Math.floor((width - MAP.left) / MAP.namedWidth);
    this.isSmall = tiers.every(([, members]) => members.length <= this.mostNamed);
    this.pods = pods.length;
    this.columns = Math.max(1, Math.min(pods.length, Math.floor((width - MAP.left) / MAP.blockWidth)));
    this.y = tiers[0][1].some((node) => node.marks) ? this.rowGap : 14;
    for (const [tier, members] of tiers) this.addRow(tierName(tier), members, this.isSmall ? this.namedRow(members) : this.blockRow(members));
    this.addRow("Adapters", adapters, this.adapterRow(adapters));
    const bottom = this.addPodNames(pods, this.y - this.rowGap + (adapters.some((node) => node.missing) ? 30 : 10));
    this.addGoodLinks(links.filter((link) => canBeDrawn(link) && !link.marks && !link.missing));
    this.addMarks(marks, links);
    this.element = svg("svg", { class: `map ${chosen.item || chosen.places ? "choosing" : ""}`, viewBox: `0 0 ${width} ${bottom}`, role: "group" },
      this.backdrop, this.shapes, this.markers.map(({ element }) => element));
  }

  // Gives each part an equal share of the width: its middle, and the room in it.
  spread(count, gap = MAP.gap) {
    const share = (this.width - MAP.left) / count;
    return Array.from({ length: count }, (_, index) => ({ x: MAP.left + share * (index + 0.5), room: share - gap }));
  }

  columnOf(pod) {
    return pod ? Math.floor(((pod.number - 1) * this.columns) / this.pods) : 0;
  }

  addRow(name, nodes, height) {
    const middle = this.y + height / 2;
    const missing = nodes.filter((node) => node.missing).length;
    this.shapes.push(svg("text", { class: "tier", x: 0, y: middle - 7 }, name),
      svg("text", { class: "count", x: 0, y: middle + 9 }, wholeNumber(nodes.length - missing)),
      missing > 0 && svg("text", { class: "lacking fail", x: 0, y: middle + 24 }, `${wholeNumber(missing)} missing`));
    this.y += height + this.rowGap;
  }

  place(node, box, block, shape) {
    this.boxes.set(node, box);
    this.blocks.set(node, block);
    if (!shape) return;
    shape.classList.toggle("missing", node.missing);
    shape.classList.toggle("chosen", this.chosen.places?.has(node) ?? false);
    this.shapes.push(shape);
    if (node.tier > 0) this.switches.push({ node, box, shape });
  }

  // The rows give each of their nodes a box, and return their height.
  namedRow(nodes) {
    this.spread(nodes.length).forEach(({ x, room }, index) => {
      const node = nodes[index];
      const box = { x, y: this.y, width: Math.min(room, 160), height: 30 };
      this.place(node, box, box, labelledBox(box, node.name, node.name + (node.missing ? " (missing)" : ""), node.tier > 0 ? "switch" : ""));
    });
    return 30;
  }

  // A pod has the same column in each of its rows. The tiers above the pods take the whole width.
  blockRow(nodes) {
    const places = this.spread(nodes[0].pod ? this.columns : 1, this.columns > 8 ? 3 : MAP.gap);
    const groups = groupBy(nodes, (node) => (places.length > 1 ? this.columnOf(node.pod) : 0));
    const pitch = places[0].room > 60 && nodes.length < this.width ? 14 : 9;
    const across = Math.max(1, Math.floor((places[0].room - 4) / pitch));
    const height = Math.ceil(Math.max(...[...groups.values()].map((group) => group.length)) / across) * pitch + 8;
    for (const [column, group] of groups) {
      const block = { x: places[column].x, y: this.y, width: places[column].room, height };
      const inRow = Math.ceil(group.length / Math.ceil(group.length / across));
      const step = (block.width - 4) / inRow;
      this.shapes.push(boxShape(block, { class: "block" }));
      group.forEach((node, index) => {
        const x = block.x + ((index % inRow) - (inRow - 1) / 2) * step;
        const box = { x, y: block.y + 5 + Math.floor(index / inRow) * pitch, width: pitch - 2, height: pitch - 2 };
        const state = node.marks?.[0].state ?? [...node.ports.values()].flatMap((link) => link.marks ?? [])
          .map((mark) => mark.state).sort((a, b) => STATES[a].rank - STATES[b].rank)[0];
        const title = svg("title", {}, node.name + (node.missing ? " (missing)" : ""));
        this.place(node, box, block, boxShape(box, { class: `chip ${state ?? ""}`, rx: 1.5 }, title));
      });
    }
    return height;
  }

  adapterRow(adapters) {
    const portOf = (node) => node.ports.values().next().value.port;
    if (this.isSmall && adapters.length <= Math.min(8, this.mostNamed)) {
      return this.namedRow(adapters.sort((a, b) => this.boxes.get(a.leaf).x - this.boxes.get(b.leaf).x || portOf(a) - portOf(b)));
    }
    for (const [above, group] of groupBy(adapters, (node) => this.blocks.get(node.leaf))) {
      const block = { ...above, y: this.y, height: 24 };
      for (const node of group) this.place(node, block, block);
      const there = group.filter((node) => !node.missing).length;
      const share = there === group.length ? String(there) : `${there} of ${group.length}`;
      const classes = [block.width < 45 && "tight", there < group.length && "missing", group.some((node) => this.chosen.places?.has(node)) && "chosen"];
      this.shapes.push(labelledBox(block, block.width < 75 ? String(there) : share, `Adapters: ${share}`, classes.filter(Boolean).join(" ")));
    }
    return 24;
  }

  // Below the columns. It gives the drawing's height.
  addPodNames(pods, y) {
    if (this.isSmall || pods.length < 2) return y;
    const places = this.spread(this.columns);
    this.shapes.push(svg("text", { class: "tier", x: 0, y: y + 2 }, "Pod"));
    for (const [column, own] of groupBy(pods, (pod) => this.columnOf(pod))) {
      const { x, room } = places[column];
      const numbers = own.length === 1 ? own[0].number : `${own[0].number}–${own.at(-1).number}`;
      const whole = `${numbers}: ${own.map((pod) => pod.name).join(", ")}`;
      this.shapes.push(svg("text", { class: `pod ${room < 35 ? "tight" : ""}`, x, y: y + 2 }, svg("title", {}, whole),
        whole.length * 6.5 < room ? whole : room < 35 && own.length > 1 ? `${own[0].number}…` : numbers));
    }
    return y + 14;
  }

  addGoodLinks(links) {
    for (const [upper, fromUpper] of groupBy(links, (link) => this.blocks.get(link.node))) {
      for (const [lower, bundle] of groupBy(fromUpper, (link) => this.blocks.get(link.peer))) {
        if (!lower) continue;
        const title = svg("title", {}, counted(bundle.length, "link"));
        const top = upper.y + upper.height;
        if (this.isSmall || upper.y === lower.y) {
          this.backdrop.push(svg("path", { class: "link", d: this.between(upper, lower).path }, title));
        } else {
          this.backdrop.push(boxShape({ x: lower.x, y: top, width: lower.width * 0.7, height: lower.y - top }, { class: "bundle", rx: 0 }, title));
        }
      }
    }
  }

  // The heights at which markers stand above a row, the middle one first.
  lanesAbove(y) {
    const offsets = Array.from({ length: this.lanes }, (_, lane) => (lane - (this.lanes - 1) / 2) * MAP.lane);
    return offsets.sort((a, b) => Math.abs(a) - Math.abs(b)).map((offset) => y - this.rowGap / 2 + offset);
  }

  // From the bottom of `upper` to `lower`, with the `spots` on it for a marker.
  between(upper, lower, shift = 0, gapEnd = lower.y) {
    const [x, y] = [upper.x + shift, upper.y + upper.height];
    if (gapEnd <= upper.y) {
      const [toY, bend] = [lower.y + lower.height, Math.max(y, lower.y + lower.height) + 44];
      const along = (t) => ({ x: x + (lower.x - x) * t, y: (1 - t) ** 2 * y + 2 * t * (1 - t) * bend + t ** 2 * toY });
      return { path: `M${x},${y}Q${(x + lower.x) / 2},${bend} ${lower.x},${toY}`, spots: [0.5, 0.3, 0.7].map(along) };
    }
    const toX = this.isSmall ? lower.x + shift : Math.min(Math.max(x, lower.x - lower.width / 2 + 2), lower.x + lower.width / 2 - 2);
    const spots = this.lanesAbove(gapEnd).map((at) => ({ x: x + ((toX - x) * (at - y)) / (lower.y - y), y: at }));
    return { path: `M${x},${y}L${toX},${lower.y}`, spots };
  }

  // A link's line, or a line that points at a node.
  wayTo(place) {
    if (isLink(place)) {
      const shift = this.isSmall ? ((place.port % 5) - 2) * 6 : 0;
      return this.between(this.boxes.get(place.node), this.boxes.get(place.peer), shift, this.blocks.get(place.peer).y);
    }
    const { x, y, width } = this.boxes.get(place);
    const asides = width > 60 ? [0.35, -0.35, 0] : [0];
    // The lowest first: higher up, the marker would seem to stand on a link that passes by.
    const lanes = this.lanesAbove(this.blocks.get(place).y).sort((a, b) => b - a);
    return { pointsAt: y, spots: lanes.flatMap((at) => asides.map((aside) => ({ x: x + aside * width, y: at }))) };
  }

  // Each item gets one marker before any gets a second, and the chosen one comes first.
  addMarks(marks, links) {
    const isChosen = (mark, place) => (mark?.item && mark.item === this.chosen.item) || (this.chosen.places?.has(place) ?? false);
    const wanted = marks.flatMap((mark) => mark.places.map((place) => ({ mark, place })))
      .filter(({ place }) => this.boxes.has(isLink(place) ? place.node : place));
    const ranked = [...groupBy(wanted, ({ mark }) => mark.item ?? mark).values()]
      .flatMap((own) => own.map((one, rank) => ({ ...one, rank: isChosen(one.mark, one.place) ? -1 : rank }))).sort((a, b) => a.rank - b.rank);
    const drawn = new Set();
    this.unmarked = [];
    const addLine = (link, state, isStressed) => {
      const way = this.wayTo(link);
      if (drawn.has(way.path) || drawn.size >= MAP.mostPaths) return;
      drawn.add(way.path);
      this.shapes.push(svg("path", { class: `bad ${state} ${link.missing ? "missing" : ""} ${isStressed ? "chosen" : ""}`, d: way.path }));
    };
    const marked = new Set();
    for (const { mark, place, rank } of ranked) {
      const way = this.wayTo(place);
      // Several places of an item may be one line or one block here.
      const key = `${mark.item} ${way.path ?? JSON.stringify(way.spots[0])}`;
      if (marked.has(key)) continue;
      if (isLink(place)) addLine(place, mark.state, rank < 0);
      if (this.addMarker(mark, way, rank < 0)) marked.add(key);
      else this.unmarked.push(mark);
    }
    for (const link of links.filter(canBeDrawn)) {
      if (link.cause || this.chosen.places?.has(link)) addLine(link, link.cause ? `${link.cause.state} faint` : "plain", isChosen(link.cause, link));
    }
  }

  // At the first of its spots that is free. Elsewhere it would seem to be another link's.
  addMarker({ item, state, finding }, { spots, pointsAt }, isChosen) {
    const text = item ?? STATES[state].sign;
    const width = markerWidth(text);
    const isFree = ({ x, y }) => this.markers.every((other) => Math.abs(other.y - y) >= 19 || Math.abs(other.x - x) > (other.width + width) / 2);
    const spot = this.markers.length < MAP.mostMarkers && spots.find(isFree);
    if (!spot) return false;
    const stress = isChosen ? "chosen" : "";
    if (pointsAt !== undefined) this.shapes.push(svg("path", { class: `pointer ${state} ${stress}`, d: `M${spot.x},${pointsAt}V${spot.y}` }));
    const element = svg("a", { class: `marker ${stress}`, href: item ? `#item-${item}` : "#acknowledged" },
      svg("title", {}, finding.message), markerShape(text, state, spot));
    this.markers.push({ ...spot, item, width, element });
    return true;
  }
}

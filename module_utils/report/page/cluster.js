"use strict";
// The report's hosts, nodes and links as objects, with what is missing, and each with the findings that are about it.

// What a host's name in the inventory and its adapter's name on the fabric have in common.
const keyOfHost = (name) => name.split(" ", 1)[0].toLowerCase().replace(/^([^.]*[a-z][^.]*)\..*/, "$1");
const tierName = (tier) => ["Adapter", "Leaf", "Spine", "Core"][tier] ?? `Tier ${tier}`;
const endsOfLink = (link) => [[link.node, link.port], [link.peer, link.peerPort]];

// A mark is a finding with its `state` and, unless it is acknowledged, its `item` on the to-do list.
class Cluster {
  constructor(report) {
    this.report = report;
    this.nodes = [];
    this.links = [];
    this.named = new Map();
    for (const row of report.nodes) this.addNode(row, false);
    for (const row of report.missing_nodes) this.addNode(row, true);
    for (const [node, rack, unit] of report.racks) Object.assign(this.nodes[node], { rack, unit });
    for (const [node, port, peer, peerPort, rate] of report.links) this.addLink(this.nodes[node], port, this.nodes[peer], peerPort).rate = rate;
    for (const [link, cableId, label, peerLabel] of report.link_labels) Object.assign(this.links[link], { cableId, label, peerLabel });
    this.marks = [
      ...report.todo.flatMap((job, index) => job.findings.map((at) =>
        ({ item: index + 1, state: STATE_OF_SEVERITY[report.findings[at].severity], finding: report.findings[at], places: [] }))),
      ...report.acknowledged_findings.map((finding) => ({ item: null, state: "known", finding, places: [] })),
    ];
    for (const mark of this.marks) this.markPlaces(mark);
    this.adapters = groupBy(this.nodes.filter((node) => node.tier === 0), (node) => keyOfHost(node.name));
    for (const mark of this.marks) this.markHost(mark);
    this.namePods();
  }

  addNode([name, tier, pod, fabric = 1], missing) {
    const node = { name, tier, pod, fabric, missing, ports: new Map() };
    this.nodes.push(node);
    this.named.set(`${fabric}\n${name}`, node);
    return node;
  }

  addLink(node, port, peer, peerPort) {
    const link = { node, port, peer, peerPort };
    this.links.push(link);
    node.ports.set(port, link);
    peer.ports.set(peerPort, link);
    if (peer.tier === 0 && node.tier > 0) peer.leaf ??= node;
    return link;
  }

  // The link or the node at a finding's place, if the map has room for it. A cable that is not there becomes a link.
  at(fabric, place) {
    const nodes = place.map((end) => this.named.get(`${fabric}\n${end.node}`));
    const link = place.map((end, side) => nodes[side]?.ports.get(end.port)).find(Boolean);
    if (link || place.length !== 2 || !nodes.some(Boolean)) return link ?? nodes[0];
    const [upper, lower] = place.map((end, side) => ({ ...end, node: nodes[side] ?? this.addNode([end.node, 0, 0, fabric], true) }))
      .sort((a, b) => b.node.tier - a.node.tier);
    return Object.assign(this.addLink(upper.node, upper.port, lower.node, lower.port),
      { missing: true, cableId: upper.cable_id ?? lower.cable_id, label: upper.label, peerLabel: lower.label });
  }

  mark(place, mark) {
    if (!place || place.marks?.at(-1) === mark) return;
    (place.marks ??= []).push(mark);
    mark.places.push(place);
  }

  markPlaces(mark) {
    const { finding } = mark;
    const fabric = finding.fabric ?? (this.report.fabrics.length === 1 ? this.report.fabrics[0].number : 0);
    for (const place of finding.places) this.mark(this.at(fabric, place), mark);
    // These went with a switch, which has the number for them all.
    for (const place of finding.missing_links ?? []) {
      const link = this.at(fabric, place);
      if (link?.missing) link.cause = mark;
    }
  }

  markHost(mark) {
    const { host, device } = mark.finding;
    if (host === null || mark.places.length > 0) return;
    const adapters = this.adapters.get(keyOfHost(host)) ?? [];
    this.mark(adapters.find((node) => node.name.endsWith(` ${device}`)) ?? adapters[0], mark);
  }

  // A pod is numbered in the order of its leaves' names, and called after them.
  namePods() {
    const leaves = this.nodes.filter((node) => node.tier === 1).sort((a, b) => naturally(a.name, b.name));
    const pods = new Map();
    for (const own of groupBy(leaves, (leaf) => leaf.fabric).values()) {
      [...groupBy(own, (leaf) => leaf.pod).values()].forEach((members, index) => {
        const name = members.length === 1 ? members[0].name : `${members[0].name} to ${members.at(-1).name}`;
        pods.set(`${members[0].fabric}\n${members[0].pod}`, { number: index + 1, name, fabric: members[0].fabric, switches: [] });
      });
    }
    for (const node of this.nodes) {
      node.pod = pods.get(`${node.fabric}\n${node.pod}`) ?? null;
      node.pod?.switches.push(node);
    }
    this.pods = [...pods.values()];
  }
}

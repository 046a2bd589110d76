"use strict";
// One search for hosts, switches, ports and cables. It also picks them out of a sentence, such as a finding.

const MOST_HITS = 12;
const MOST_WORDS_IN_NAME = 12;

const wordsOf = (text) => text.toLowerCase().split(/[\s,;:()[\]<>"'`=]+/).map((word) => word.replace(/^-+|\.+$/g, "")).filter(Boolean);

// "node[01-02,07]" becomes "node01 node02 node07".
function unfolded(text) {
  return text.replace(/([^\s,[]*)\[(\d[\d,-]*)\]([^\s,:]*)/g, (_, before, ranges, after) => ranges.split(",").flatMap((range) => {
    const [first, last = first] = range.split("-");
    const length = Math.min(Math.max(0, last - first + 1), MOST_HITS + 1);
    return Array.from({ length }, (__, step) => before + String(Number(first) + step).padStart(first.length, "0") + after);
  }).join(" "));
}

// A hit has a `name` and a `kind`, and is of a `host`, a `node` with or without a `port`, or a `link`.
class SearchIndex {
  constructor(cluster) {
    this.cluster = cluster;
    this.names = new Map();
    const hosts = new Map([...cluster.adapters].filter(([, [node]]) => !/ 0x[0-9a-f]{16}/.test(node.name)).map(([key, [node]]) => [key, node.name.split(" ")[0]]));
    for (const host of [...cluster.report.host_names, ...cluster.report.maintenance]) hosts.set(keyOfHost(host), host);
    for (const [key, host] of hosts) {
      for (const name of new Set([key, host.toLowerCase()])) this.add(name, { kind: "Host", name: host, host });
    }
    for (const node of cluster.nodes) {
      if (node.tier > 0 || node.name.includes(" ")) this.add(node.name, this.hitOf(node));
    }
    for (const link of cluster.links) {
      if (link.cableId) this.add(link.cableId, { kind: "Cable", name: link.cableId, link });
    }
    // The ID of a cable that is in the wrong port is only in its finding.
    for (const { finding, places } of cluster.marks) {
      for (const end of finding.places.flat().filter((one) => one.belongs?.cable_id)) {
        const link = places.find((place) => isLink(place) && endsOfLink(place).some(([node, port]) => node.name === end.node && port === end.port));
        if (link) this.add(end.belongs.cable_id, { kind: "Cable", name: end.belongs.cable_id, link }, true);
      }
    }
    for (const { serial, link } of cluster.plugs) {
      if (serial && isLink(link)) this.add(serial, { kind: "Serial number", name: serial, link });
    }
  }

  add(name, hit, isFirst = false) {
    const key = wordsOf(name).join(" ");
    const hits = this.names.get(key) ?? [];
    if (!hit.link || !hits.some((other) => other.link === hit.link)) this.names.set(key, isFirst ? [hit, ...hits] : [...hits, hit]);
  }

  hitOf(node, port) {
    const fabric = this.cluster.report.fabrics.length > 1 ? ` on fabric ${node.fabric}` : "";
    if (port === undefined) return { kind: (node.tier > 0 ? "Switch" : "Adapter") + fabric, name: node.name, node };
    return { kind: `Port${fabric}`, name: `${node.name} port ${port}`, node, port };
  }

  // From the words after a node's name: "port 22", "p22", "22", or a label such as "17/1".
  portOf(node, [first = "", second = ""]) {
    const word = ["port", "label"].includes(first) ? second : first.replace(/^p(?=\d)/, "");
    if (/^\d{1,3}$/.test(word) && first !== "label") return first === "port" || node.ports.has(Number(word)) ? Number(word) : undefined;
    for (const [port, link] of node.ports) {
      if ((link.node === node ? link.label : link.peerLabel)?.toLowerCase() === word) return port;
    }
    return undefined;
  }

  // The longest name that starts at `start`, and how many words it takes.
  nameAt(words, start) {
    for (let count = Math.min(MOST_WORDS_IN_NAME, words.length - start); count > 0; --count) {
      const key = words.slice(start, start + count).join(" ");
      // A finding's figures are no cable IDs.
      if (/^\d+$/.test(key) && words.length > 1 && words[start - 1] !== "cable") break;
      const hits = this.names.get(key) ?? this.names.get([keyOfHost(words[start]), ...words.slice(start + 1, start + count)].join(" "));
      if (hits) return [hits, count];
    }
    return [[], 1];
  }

  exactHits(text) {
    const words = wordsOf(unfolded(text)).flatMap((word) => (this.names.has(word) ? word : word.match(/^([^/]*[a-z][^/]*)\/(p?\d.*)$/)?.slice(1) ?? word));
    const found = [];
    for (let start = 0; start < words.length && found.length <= 2 * MOST_HITS;) {
      const [hits, count] = this.nameAt(words, start);
      start += count;
      found.push(...hits.map((hit) => (hit.node ? this.hitOf(hit.node, this.portOf(hit.node, words.slice(start, start + 2))) : hit)));
    }
    return found;
  }

  // Exact matches, then names that start with the text, then names that have it. One more than is shown, if there are.
  find(text) {
    const key = wordsOf(text).join(" ");
    if (key === "") return [];
    const found = new Map();
    const take = (hits) => hits.forEach((hit) => found.set(hit.link ?? `${hit.kind}\n${hit.name}`, found.get(hit.link ?? `${hit.kind}\n${hit.name}`) ?? hit));
    take(this.names.get(key) ?? []);
    take(this.exactHits(text));
    for (const matches of [(name) => name.startsWith(key), (name) => name.includes(key)]) {
      for (const [name, hits] of this.names) {
        if (found.size > MOST_HITS) break;
        if (matches(name)) take(hits);
      }
    }
    // Two fabrics may have switches of the same name.
    const fabric = Number(text.match(/\bfabric (\d+)/i)?.[1]);
    const isElsewhere = ({ node, link }) => fabric > 0 && Boolean(node ?? link) && fabricOf(node ?? link) !== fabric;
    return [...found.values()].sort((a, b) => isElsewhere(a) - isElsewhere(b));
  }
}

// The field, and the section with what it finds.
function searchParts(cluster) {
  let index = null;
  const section = html("section", { id: "found", hidden: "" });
  function show(hits, chosen) {
    const button = (hit) => html("button", { class: "action", "aria-pressed": hit === chosen, onclick: () => choose(hit) }, hit.name, html("small", {}, ` ${hit.kind}`));
    const choose = (hit) => {
      show(hits, hit);
      section.querySelector("[aria-pressed=true]").focus();
    };
    section.replaceChildren();
    filled(section, {}, [
      html("div", { class: "hits", role: "status" }, hits.slice(0, MOST_HITS).map(button),
        hits.length === 0 && note("No host, switch, port or cable has that name."),
        hits.length > MOST_HITS && note("There are more. Type more of the name.")),
      chosen && detailsOf(cluster, chosen),
    ]);
  }
  function oninput({ target: { value } }) {
    const hits = (index ??= new SearchIndex(cluster)).find(value);
    section.hidden = value.trim() === "";
    show(hits, hits[0]);
    if (section.getBoundingClientRect().top < 0) section.scrollIntoView();
  }
  const hint = "Find a host, switch, port or cable, or paste a finding";
  return [html("input", { id: "search", type: "search", placeholder: hint, "aria-label": hint, autocapitalize: "off", spellcheck: "false", oninput }), section];
}

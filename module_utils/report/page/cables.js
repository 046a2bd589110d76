"use strict";
// The cables of the to-do list, in the words of the panels and of the cabling plan.

const mustMove = (end) => end.belongs !== undefined;
const hasWords = (end) => ["label", "rack", "unit", "cable_id", "belongs"].some((key) => key in end);

function endInWords(end) {
  const rack = end.rack && (/^rack/i.test(end.rack) ? end.rack : `rack ${end.rack}`);
  const known = [end.label && `label ${end.label}`, rack, end.unit && `U${end.unit}`].filter(Boolean);
  return end.node + (end.port ? ` port ${end.port}` : "") + (known.length > 0 ? ` (${known.join(", ")})` : "");
}

// Each once, with the first item that names it, and a plug that is to move first.
function cablesToSeeTo(report) {
  const cables = new Map();
  report.todo.forEach((job, index) => {
    for (const finding of job.findings.map((at) => report.findings[at])) {
      const tellsMoves = finding.places.some((place) => place.some(mustMove));
      for (const place of finding.places.filter((ends) => ends.length === 2)) {
        const key = [finding.fabric ?? 1, ...place.map((end) => `${end.node}\n${end.port}`).sort()].join("\n");
        if (!cables.has(key)) cables.set(key, { item: index + 1, check: finding.check, ends: place });
        if (!tellsMoves) continue;
        Object.assign(cables.get(key), { ends: mustMove(place[0]) ? place : [place[1], place[0]], isSurplus: !place.some(mustMove) });
      }
    }
  });
  return [...cables.values()];
}

// The ports of a surplus cable have the IDs of those that the plan has there.
function idOfCable({ ends, isSurplus }) {
  return isSurplus ? null : ends.map((end) => (end.belongs ?? end).cable_id).find(Boolean) ?? null;
}

function recablingOf({ ends, isSurplus }) {
  if (isSurplus) return "Remove this cable";
  return ends.filter(mustMove).map((end) => endInWords(end.belongs)).join(" and ") || null;
}

// Without a plan's words, the table would only repeat the list.
function cablesTable(report) {
  const cables = cablesToSeeTo(report);
  if (!cables.some((cable) => cable.ends.some(hasWords))) return null;
  return new DataTable("cables", [
    numberColumn("Item", (cable) => cable.item, 0),
    textColumn("Fault", (cable) => report.titles[cable.check]),
    textColumn("Cable ID", idOfCable),
    proseColumn("Plug", (cable) => endInWords(cable.ends[0])),
    proseColumn("Belongs in", recablingOf),
    proseColumn("Other end", (cable) => endInWords(cable.ends[1])),
  ], cables).element;
}

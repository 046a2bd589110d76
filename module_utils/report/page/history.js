"use strict";
// What earlier scans found of each link: flaps, restarts, errors and replaced cables.

const dayOf = (seconds) => new Date(seconds * 1000).toISOString().slice(0, 10);

function eventInWords({ kind, scans, count, serial_number: serial }) {
  return {
    flap: () => `${counted(scans, "flap")} (${counted(count, "down")})`,
    restart: () => `${counted(count, "down")} by a restart`,
    errors: () => counted(count, "error"),
    replaced: () => `${serial} was replaced`,
    recabled: () => "cabled to another port",
    mended: () => "mended",
  }[kind]?.() ?? kind;
}

// The latest first.
function pastInWords({ events, earlier }) {
  const folded = [
    earlier.flap > 0 && `${counted(earlier.flap, "down")} by flaps`,
    earlier.restart > 0 && `${counted(earlier.restart, "down")} by restarts`,
    earlier.errors > 0 && counted(earlier.errors, "error"),
  ].filter(Boolean);
  const days = [...groupBy([...events].reverse(), (event) => dayOf(event.at))]
    .map(([day, own]) => `${day}: ${own.map(eventInWords).join(", ")}`);
  return [...days, ...(folded.length > 0 ? [`On other days: ${folded.join(", ")}`] : [])];
}

const nameOfPast = ({ ends }) => ends.map((end) => `${end.node} port ${end.port}`).join(" <-> ");
const PAST_COLUMN = { ...proseColumn("Past", (link) => pastInWords(link).join("\n")), cell: (link) => pastInWords(link).map((day) => html("div", {}, day)) };

function historySection(report) {
  const scans = report.fabrics.filter((scan) => scan.history);
  if (scans.length === 0) return [note("No history was kept.")];
  const labelOf = (scan) => (report.fabrics.length > 1 ? `Fabric ${scan.number}: ` : "");
  const links = scans.flatMap((scan) => scan.history.links.map((link) => ({ ...link, label: labelOf(scan) })));
  return [
    scans.map(({ history, ...scan }) => note(
      `${labelOf(scan)}Since ${dayOf(history.started_at)}, ${history.link_count > 0 ? counted(history.link_count, "link") : "no link"} had a down, errors or a new cable.`,
      history.link_count > history.links.length && ` The worst ${wholeNumber(history.links.length)} are listed.`)),
    links.length > 0 && new DataTable("the links' past", [
      textColumn("Link", (link) => link.label + nameOfPast(link)),
      numberColumn("Flaps in 30 days", (link) => link.flaps, 0),
      textColumn("Serial number", (link) => [...new Set(link.ends.map((end) => end.serial_number).filter(Boolean))].join(", ") || null),
      PAST_COLUMN,
    ], links.sort((a, b) => b.flaps - a.flaps)).element,
  ];
}

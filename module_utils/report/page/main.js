"use strict";

const SECTIONS = [
  ["todo", "To do", todoSection],
  ["previous", "Since the previous run", previousSection],
  ["fabric", "Fabric", fabricSection],
  ["cables", "Cables", cablesSection],
  ["history", "History", historySection],
  ["performance", "Performance", performanceSection],
  ["versions", "Versions", versionsSection],
  ["changed", "Changed", changesSection],
  ["checked", "Checked", checkedSection],
  ["skipped", "Not checked", skippedSection],
  ["acknowledged", "Acknowledged", acknowledgedSection],
  ["findings", "All findings", findingsSection],
];

function drawPage(report) {
  const cluster = new Cluster(report);
  const [search, found] = searchParts(cluster);
  document.title = `${STATES[report.verdict].word}: ${fullTitle(report)}`;
  // For the head of each printed sheet.
  document.documentElement.style.setProperty("--title", `"${CSS.escape(document.title)}"`);
  document.getElementById("plain").replaceWith(
    verdictHeader(report),
    html("nav", {}, search, html("div", {}, SECTIONS.map(([id, title]) => html("a", { href: `#${id}` }, title)))),
    html("main", {}, found, SECTIONS.map(([id, title, section]) => html("section", { id }, html("h2", {}, title), section(report, cluster)))),
    html("footer", {}, ["Checked by", "Date", "Signature"].map((label) => html("span", {}, label))));
  for (const map of maps.values()) map.draw();
}

// A large report's data is compressed.
function unpacked(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate-raw"))).json();
}

const data = JSON.parse(document.getElementById("report").textContent);
if (typeof data === "string") unpacked(data).then(drawPage);
else drawPage(data);

"use strict";

const SECTIONS = [
  ["todo", "To do", todoSection],
  ["fabric", "Fabric", (report) => [report.read_as.map((sentence) => note(sentence)), fabricSection(report)]],
  ["cables", "Cables", cablesSection],
  ["history", "History", historySection],
  ["performance", "Performance", performanceSection],
  ["versions", "Versions", versionsSection],
  ["changed", "Changed", changesSection],
  ["skipped", "Skipped", skippedSection],
  ["previous", "Since the previous run", previousSection],
  ["findings", "All findings", findingsSection],
];

function drawPage(report) {
  document.title = `${STATES[report.verdict].word}: ${titleOfReport(report)}, ${timeOfRun(report.run)}`;
  document.getElementById("plain").replaceWith(
    verdictHeader(report),
    html("nav", {}, SECTIONS.map(([id, title]) => html("a", { href: `#${id}` }, title))),
    html("main", {}, SECTIONS.map(([id, title, section]) => html("section", { id }, html("h2", {}, title), section(report)))),
    html("footer", {}, ["Checked by", "Date", "Signature"].map((label) => html("span", {}, label))));
}

drawPage(JSON.parse(document.getElementById("report").textContent));

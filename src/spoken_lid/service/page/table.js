// The results as a CSV file, which begins with the columns of `spoken-lid identify --out`.

import { sentence } from "./text.js";

function cell(value) {
  if (typeof value !== "string") return value ?? "";
  // Without the apostrophe, a spreadsheet would run such text as a formula. Some also start a cell at a semicolon.
  const text = value.replace(/(^|;)(?=['\s]*[=+\-@])/g, "$1'");
  return `"${text.replaceAll('"', '""')}"`;
}

function row({ file, result, answered, error }) {
  return {
    path: file.name,
    identified: result?.language,
    name: result?.name,
    probability: result?.probability,
    closest: result?.closest,
    speech_seconds: result?.speech_seconds,
    // The other columns describe the answer that was kept, so a later failure is not its error.
    error: result ? "" : error || "Not identified yet.",
    dialect: result?.dialect,
    warnings: result?.warnings.map(sentence).join(" "),
    candidates: answered?.languages.join("|"),
    track: answered?.track,
  };
}

export function downloadTable(recordings) {
  const rows = recordings.map(row);
  const header = Object.keys(row({ file: {} }));
  const lines = [header, ...rows.map(Object.values)].map((values) => `${values.map(cell).join(",")}\r\n`);
  // Excel reads UTF-8 only after a byte order mark.
  const href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: "languages.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// The results as a CSV file, with the columns of `spoken-lid identify --out`.

const HEADER = ["path", "identified", "name", "probability", "closest", "speech_seconds", "error"];

function cell(value) {
  if (typeof value !== "string") return value ?? "";
  // Without the apostrophe, a spreadsheet would run such a name as a formula.
  const text = /^\s*[=+\-@]/.test(value) ? `'${value}` : value;
  return `"${text.replaceAll('"', '""')}"`;
}

export function downloadTable(recordings) {
  const rows = [...recordings].map(({ file, state, result, error }) => {
    const { language, name, probability, closest, speech_seconds } = result ?? {};
    const problem = state === "done" ? error : "not identified yet";
    return [file.name, language, name, probability, closest, speech_seconds, problem];
  });
  const lines = [HEADER, ...rows].map((row) => `${row.map(cell).join(",")}\r\n`);
  // Excel reads UTF-8 only after a byte order mark.
  const href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: "languages.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

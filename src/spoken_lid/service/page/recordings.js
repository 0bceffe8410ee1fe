// The list of recordings, and their turns at the server.

import { Recording } from "./recording.js";

const AT_ONCE = 2;

const [section, list, count, retry] = ["results", "recordings", "count", "retry"].map((id) =>
  document.getElementById(id),
);
let all = [];
let isAdvancing = false;

/** Those that are not removed, in the order in which they were added. */
export function recordings(state) {
  return all.filter((each) => !each.isRemoved && (!state || each.state === state));
}

/** Start those whose turn has come, and say how far the list has come: once, however many have changed. */
async function advance() {
  if (isAdvancing) return;
  isAdvancing = true;
  await null;
  isAdvancing = false;
  for (const next of recordings("waiting").slice(0, AT_ONCE - recordings("working").length)) next.identify();
  const failed = recordings("failed").length;
  count.textContent = `${recordings("done").length} of ${recordings().length} done${failed ? `, ${failed} failed` : ""}`;
  retry.hidden = failed < 2;
  section.hidden = !all.length;
}

export function add(files, isUnsaved = false) {
  const added = [...files].map((file) => new Recording(file, isUnsaved, advance));
  discard((each) => each.isRemoved);
  all.push(...added);
  list.prepend(...added.map((each) => each.card));
}

export function discard(isUnwanted) {
  for (const each of all.filter(isUnwanted)) each.discard();
  all = all.filter((each) => !isUnwanted(each));
  advance();
}

export function askAgain(state) {
  for (const each of recordings(state)) each.ask();
}

// The languages that the user has narrowed the choice to.

import { element, nameOf } from "./answer.js";

const [form, input, list, note, known] = ["candidates", "candidate", "chosen", "candidates-note", "known"].map(
  (id) => document.getElementById(id),
);
const chosen = new Set();

/** Their labels. It takes two to make a choice, so until then all languages are candidates. */
export function candidates() {
  return chosen.size > 1 ? [...chosen] : [];
}

export function offerCandidates(languages, onChange) {
  const labels = languages.map(({ label }) => label);
  const offered = (label) => (nameOf(label) === label ? label : `${nameOf(label)} (${label})`);
  known.replaceChildren(...labels.map(offered).sort().map((text) => new Option("", text)));

  function find(typed) {
    const same = (text) => text.localeCompare(typed.trim(), "en", { sensitivity: "accent" }) === 0;
    return labels.find(same) ?? labels.find((label) => same(offered(label)) || same(nameOf(label)));
  }

  function change(edit) {
    const before = String(candidates());
    edit();
    list.replaceChildren(...[...chosen].map(chip));
    note.textContent =
      [`All ${labels.length} languages are candidates.`, "Add at least one more."][chosen.size] ??
      `Only these ${chosen.size} are candidates.`;
    if (String(candidates()) !== before) onChange();
  }

  function chip(label) {
    const button = element("button", "", `${nameOf(label)} ×`);
    Object.assign(button, { type: "button", ariaLabel: `Remove ${nameOf(label)}` });
    button.onclick = () => {
      change(() => chosen.delete(label));
      input.focus();
    };
    return element("li", "", button);
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    const typed = find(input.value) ? [input.value] : input.value.split(",").filter((part) => part.trim());
    const missing = typed.find((part) => !find(part));
    if (missing) {
      note.textContent = `The model has no language “${missing.trim()}”.`;
      return;
    }
    input.value = "";
    change(() => typed.forEach((part) => chosen.add(find(part))));
  };
  // A choice from the list needs no second click. Unlike typing, it has no inputType of its own.
  input.oninput = ({ inputType = "insertReplacementText" }) => {
    if (inputType === "insertReplacementText" && find(input.value)) form.requestSubmit();
  };
  change(() => {});
}

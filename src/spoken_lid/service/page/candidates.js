// The languages that the user has narrowed the choice to.

import { causeOf, findLanguages, Problem, server } from "./server.js";
import { element, nameOf, oneOf, sentence, UNKNOWN } from "./text.js";

const [form, input, list, note, known, other] = [
  "candidates", "candidate", "chosen", "candidates-note", "known", "other",
].map((id) => document.getElementById(id));
const chosen = new Set();
/** Labels by the text that the list offers for them. */
let offered = new Map();
let announced = "";

/** Their labels. It takes two to make a choice, so until then all languages are candidates. */
export function candidates() {
  const labels = other.checked ? [...chosen, UNKNOWN] : [...chosen];
  return labels.length > 1 ? labels : [];
}

/** The labels for a typed name, or else for each of its parts between commas. */
async function resolve(typed) {
  if (offered.has(typed)) return [offered.get(typed)];
  const parts = typed.split(",").map((part) => part.trim()).filter(Boolean);
  const found = await findLanguages([typed, ...parts]);
  return (found[typed].length ? [typed] : parts).flatMap((name) => {
    if (found[name].length) return found[name];
    if (/^(unknown|other|another language)$/i.test(name)) return UNKNOWN;
    throw new Problem(`the model has no language “${name}”`);
  });
}

export function offerCandidates(onChange) {
  function update() {
    const labels = candidates();
    list.replaceChildren(...[...chosen].map(chip));
    other.parentElement.hidden = !chosen.size;
    if (labels.length) note.textContent = `Every answer will be ${oneOf(labels)}.`;
    else note.textContent = chosen.size ? "Add at least one more." : `All ${offered.size} languages are candidates.`;
    if (String(labels) !== announced) onChange();
    announced = String(labels);
  }

  function chip(label) {
    const button = element("button", "", `${nameOf(label)} ×`);
    Object.assign(button, { type: "button", ariaLabel: `Remove ${nameOf(label)}` });
    button.onclick = ({ detail }) => {
      if (detail > 1) return; // the second half of a double click, on the chip that moved up
      chosen.delete(label);
      update();
      input.focus();
    };
    return element("li", "", button);
  }

  server.addEventListener("described", () => {
    const text = (label) => (nameOf(label) === label ? label : `${nameOf(label)} (${label})`);
    const present = new Map(server.model.languages.map(({ label }) => [text(label), label]));
    if (String([...present.keys()]) === String([...offered.keys()])) return;
    offered = present;
    known.replaceChildren(...[...offered.keys()].sort().map((each) => new Option("", each)));
    update();
  });
  other.onchange = update;
  form.onsubmit = async (event) => {
    event.preventDefault();
    const typed = input.value;
    if (!typed.trim()) return;
    // The box is free for the next name while the server looks this one up.
    input.value = "";
    try {
      for (const label of await resolve(typed.trim())) {
        if (label === UNKNOWN) other.checked = true;
        else chosen.add(label);
      }
      update();
    } catch (error) {
      input.value ||= typed;
      note.textContent = sentence(causeOf(error));
    }
  };
  // A choice from the list needs no second click. Unlike typing, it has no inputType of its own.
  input.oninput = ({ inputType = "insertReplacementText" }) => {
    if (inputType === "insertReplacementText" && offered.has(input.value)) form.requestSubmit();
  };
}

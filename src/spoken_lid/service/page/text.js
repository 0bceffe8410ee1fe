// Names, times and sentences. Text from users and models enters the page only as text nodes.

export const UNKNOWN = "unknown";
const names = new Map([[UNKNOWN, "Another language"]]);

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

export function learnNames(languages) {
  for (const { label, name } of languages) names.set(label, name ?? label);
}

export function nameOf(label) {
  return names.get(label) ?? label;
}

/** For instance "German, French or another language". */
export function oneOf(labels) {
  const words = labels.map((label) => (label === UNKNOWN ? "another language" : nameOf(label)));
  return new Intl.ListFormat("en-GB", { type: "disjunction" }).format(words);
}

/** A message as a sentence, without the clauses that advise a command, or an option that the page lacks. */
export function sentence(message) {
  const [first, ...others] = message.split("; ");
  const text = [first, ...others.filter((clause) => !/--[a-z]|spoken-lid |headerless/.test(clause))].join("; ");
  return text && `${text[0].toUpperCase()}${text.slice(1)}${/[.?]$/.test(text) ? "" : "."}`;
}

export function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** For instance 1:05, 1:05.3 or 2:01:05. */
export function clock(seconds, decimals = 0) {
  const rounded = decimals ? Number(seconds.toFixed(decimals)) : Math.floor(seconds);
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  const padded = (number, places = 0) => `${number < 10 ? "0" : ""}${number.toFixed(places)}`;
  return `${hours ? `${hours}:${padded(minutes)}` : minutes}:${padded(rounded % 60, decimals)}`;
}

export function percent(probability) {
  if (probability > 0.99) return ">99%";
  return probability < 0.01 ? "<1%" : `${Math.round(100 * probability)}%`;
}

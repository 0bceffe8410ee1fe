// Drawing a result.

import { clock, element, nameOf, oneOf, percent, sentence, UNKNOWN } from "./text.js";

const SHOWN_LANGUAGES = 3;
// Below this, an answer is more likely wrong than right, and is not made a headline.
const LEAST_PROBABILITY = 0.5;
// White text has a contrast of at least 4.5 on each.
const PALETTE = ["#2f66d4", "#c2500f", "#0d7f68", "#a23fa8", "#8a6d00", "#c22d56", "#0f7a9c", "#6553cf"];
const GREY = "#6b7385";

const colours = new Map([[UNKNOWN, GREY]]);

/** A language gets its colour when it is first heard, and keeps it all over the page. */
export function colourOf(label) {
  if (!colours.has(label)) colours.set(label, PALETTE[(colours.size - 1) % PALETTE.length]);
  return colours.get(label);
}

function verdict(result, isMixed, isLive) {
  if (result.language === null) return element("div", "", element("p", "language quiet", "No speech"));
  const { language, probability, speech_seconds: speech } = result;
  const isSure = probability >= LEAST_PROBABILITY || (isMixed && !isLive);
  const facts = [`${speech < 60 ? `${speech.toFixed(1)} s` : clock(speech)} of speech`];
  if (isMixed) facts.unshift(`${Object.keys(result.shares).length} languages`);
  else if (isSure) facts.unshift(`${percent(probability)} likely`);
  if (isSure && result.dialect) facts.push(result.dialect);
  if (language === UNKNOWN) facts.push(`closest to ${nameOf(result.closest)}`);
  const headline = isSure
    ? element("p", "language", nameOf(language))
    : element("p", "language quiet", isLive ? "Not sure yet…" : "Not sure");
  return element("div", "", headline, element("p", "quiet small", facts.join(" · ")));
}

/** The likeliest [label, probability] pairs, the answer first. */
function chances(result) {
  // The server's probabilities leave out the chance of another language, which `probability` holds.
  const own = result.likeliest.find((each) => each.language === result.language)?.probability;
  const known = result.language === UNKNOWN ? 1 - result.probability : Math.min(1, result.probability / own || 1);
  const pairs = result.likeliest.map((each) => [each.language, known * each.probability]);
  if (known < 0.999) pairs.push([UNKNOWN, 1 - known]);
  const rank = ([label, probability]) => probability + (label === result.language);
  return pairs.sort((a, b) => rank(b) - rank(a)).slice(0, SHOWN_LANGUAGES);
}

function bars(title, pairs) {
  const rows = pairs.map(([label, share]) => {
    const fill = element("span", "");
    Object.assign(fill.style, { width: `${100 * share}%`, background: colours.get(label) ?? GREY });
    const figure = element("span", "share", percent(share));
    return element("li", "", element("span", "", nameOf(label)), element("span", "bar", fill), figure);
  });
  return element("div", "", element("p", "quiet small", title), element("ol", "ranking", ...rows));
}

/** `languages` are the candidates that gave this result, or none if all were. */
export function drawAnswer(container, result, languages, isLive = false) {
  const shares = Object.entries(result.shares ?? {}).sort((a, b) => b[1] - a[1]);
  const isMixed = shares.length > 1;
  if (!isLive || result.probability >= LEAST_PROBABILITY) for (const [label] of shares) colourOf(label);
  const parts = [verdict(result, isMixed, isLive)];
  if (result.language !== null) {
    parts.push(isMixed ? bars("Share of the speech", shares) : bars("Likeliest", chances(result)));
    if (languages.length) parts.push(element("p", "narrowed small", `Narrowed to ${oneOf(languages)}.`));
  }
  container.replaceChildren(...parts, ...result.warnings.map((text) => element("p", "warning", sentence(text))));
}

// Drawing a result. Text from users and models enters the page only as text nodes.

const SHOWN_LANGUAGES = 3;
// White text has a contrast of at least 4.5 on each.
const PALETTE = ["#2f66d4", "#c2500f", "#0d7f68", "#a23fa8", "#8a6d00", "#c22d56", "#0f7a9c", "#6553cf"];
const GREY = "#6b7385";

const names = new Map([["unknown", "Another language"]]);
const colours = new Map([["unknown", GREY]]);

export function learnNames(languages) {
  for (const { label, name } of languages) names.set(label, name ?? label);
}

export function nameOf(label) {
  return names.get(label) ?? label;
}

/** A language gets its colour when it first wins, and keeps it all over the page. */
function colourOf(label) {
  if (!colours.has(label)) colours.set(label, PALETTE[(colours.size - 1) % PALETTE.length]);
  return colours.get(label);
}

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

export function sentence(text) {
  return `${text[0].toUpperCase()}${text.slice(1)}${/[.?]$/.test(text) ? "" : "."}`;
}

export function clock(seconds) {
  const whole = Math.floor(seconds);
  return `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
}

function percent(probability) {
  if (probability > 0.99) return ">99%";
  return probability < 0.01 ? "<1%" : `${Math.round(100 * probability)}%`;
}

function verdict(result) {
  if (result.language === null) return element("div", "", element("p", "language quiet", "No speech"));
  const speech = result.speech_seconds;
  const facts = [
    `${percent(result.probability)} likely`,
    `${speech < 60 ? `${speech.toFixed(1)} s` : clock(speech)} of speech`,
  ];
  if (result.dialect) facts.push(result.dialect);
  if (result.language === "unknown") facts.push(`closest to ${nameOf(result.closest)}`);
  return element(
    "div",
    "",
    element("p", "language", nameOf(result.language)),
    element("p", "quiet small", facts.join(" · ")),
  );
}

function ranking(result) {
  // The server's probabilities leave out the chance of another language, which `probability` holds.
  const [best] = result.likeliest;
  const known = result.language === "unknown" ? 1 - result.probability : result.probability / best?.probability;
  const shares = result.likeliest.map((each) => [each.language, known * each.probability]);
  if (known < 0.999) shares.push(["unknown", 1 - known]);
  const rank = ([label, probability]) => probability + (label === result.language);
  shares.sort((a, b) => rank(b) - rank(a));
  const rows = shares.slice(0, SHOWN_LANGUAGES).map(([label, probability]) => {
    const fill = element("span", "");
    fill.style.width = `${100 * probability}%`;
    fill.style.background = label === result.language ? colourOf(label) : (colours.get(label) ?? GREY);
    const share = element("span", "share", percent(probability));
    return element("li", "", element("span", "", nameOf(label)), element("span", "bar", fill), share);
  });
  return Object.assign(element("ol", "ranking", ...rows), { ariaLabel: "Likeliest languages" });
}

export function drawAnswer(container, result) {
  for (const span of result.timeline ?? []) colourOf(span.language);
  const warnings = result.warnings.map((text) => element("p", "warning", sentence(text)));
  container.replaceChildren(verdict(result), ranking(result), ...warnings);
}

/** Each span is a button that plays from its start. The arrow keys move between them. */
export function drawTimeline(container, spans, seconds, play) {
  const buttons = spans.map(({ start, end, language }, index) => {
    const button = element("button", "", nameOf(language));
    button.title = button.ariaLabel = `${nameOf(language)}, ${clock(start)} to ${clock(end)}`;
    button.tabIndex = index ? -1 : 0;
    button.style.left = `${(100 * start) / seconds}%`;
    button.style.width = `${(100 * (end - start)) / seconds}%`;
    button.style.background = colourOf(language);
    button.onclick = () => play(start);
    button.onkeydown = ({ key }) => buttons[index + { ArrowLeft: -1, ArrowRight: 1 }[key]]?.focus();
    return button;
  });
  container.replaceChildren(...buttons);
}

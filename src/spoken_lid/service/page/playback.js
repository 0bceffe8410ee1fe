// A recording's player, with its spans as a bar and as a list.

import { colourOf } from "./answer.js";
import { clock, element, nameOf, percent } from "./text.js";

// One player plays at a time. The event does not bubble, so it is caught on its way down.
document.addEventListener(
  "play",
  ({ target }) => {
    for (const player of document.querySelectorAll("audio")) if (player !== target) player.pause();
  },
  { capture: true },
);

export class Playback {
  #spans = [];
  #hasTracks = false;
  /** The span that is being played, at whose end the player stops. */
  #playing = null;
  #timer;

  constructor(container, file) {
    const player = (this.player = container.querySelector("audio"));
    Object.assign(this, { container, file });
    player.ariaLabel = `Play ${file.name}`;
    player.ondurationchange = player.onerror = () => this.#drawBar();
    player.onplaying = player.ontimeupdate = () => this.#follow();
    player.onseeking = () => {
      const { start, end } = this.#playing ?? {};
      if (!(player.currentTime > start - 0.1 && player.currentTime < end)) this.#playing = null;
    };
  }

  /** The file's address in this page. */
  get url() {
    return (this.player.src ||= URL.createObjectURL(this.file));
  }

  show(result) {
    this.container.hidden = false;
    // A browser picks a track for itself, and does not say which.
    this.#hasTracks = result?.tracks?.length > 1;
    if (!this.#hasTracks) this.player.src ||= this.url;
    this.#spans = result?.timeline ?? [];
    this.#drawList();
    this.#drawBar();
  }

  discard() {
    this.player.pause();
    URL.revokeObjectURL(this.player.src);
  }

  #part(selector) {
    return this.container.querySelector(selector);
  }

  #seconds() {
    const length = Number.isFinite(this.player.duration) ? this.player.duration : 0;
    return Math.max(length, this.#spans.at(-1)?.end ?? 0);
  }

  #play(span) {
    if (this.player.hidden) return;
    this.#playing = span;
    this.player.currentTime = span.start;
    this.player.play().catch(() => {}); // it was paused at once, or `onerror` says why
  }

  #follow() {
    const { currentTime, paused, playbackRate } = this.player;
    this.#part(".timeline").style.setProperty("--played", `${(100 * currentTime) / this.#seconds()}%`);
    clearTimeout(this.#timer);
    if (!this.#playing || paused) return;
    const left = this.#playing.end - currentTime;
    if (left > 0.02) {
      // The player reports its time only four times a second, which would let the next word through.
      this.#timer = setTimeout(() => this.#follow(), (1000 * left) / playbackRate);
    } else {
      this.#playing = null;
      this.player.pause();
    }
  }

  /** Each span is a button that plays it. The arrow keys move between them. */
  #drawList() {
    const buttons = this.#spans.map((span, index) => {
      const swatch = element("span", "swatch");
      swatch.style.background = colourOf(span.language);
      const times = element("span", "times", `${clock(span.start, 1)}–${clock(span.end, 1)}`);
      const chance = element("span", "quiet", percent(span.probability));
      const button = element("button", "", swatch, times, " ", element("b", "", nameOf(span.language)), " ", chance);
      button.tabIndex = index ? -1 : 0;
      button.onclick = () => this.#play(span);
      button.onkeydown = (event) => {
        const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
        if (!step) return;
        event.preventDefault();
        buttons[index + step]?.focus();
      };
      return button;
    });
    this.#part(".spans").replaceChildren(...buttons.map((button) => element("li", "", button)));
  }

  #drawBar() {
    const seconds = this.#seconds();
    this.player.hidden = this.#hasTracks || Boolean(this.player.error);
    this.container.classList.toggle("silent", this.player.hidden);
    this.#part(".unplayable").textContent = this.#hasTracks
      ? "There is no player, because a browser may play another track than the one identified."
      : "This browser cannot play the file.";
    const stretches = this.#spans.map((span) => {
      const stretch = element("span", "", nameOf(span.language));
      Object.assign(stretch.style, {
        left: `${(100 * span.start) / seconds}%`,
        width: `${(100 * (span.end - span.start)) / seconds}%`,
        background: colourOf(span.language),
      });
      stretch.onclick = () => this.#play(span);
      return stretch;
    });
    this.#part(".timeline").replaceChildren(...stretches);
  }
}

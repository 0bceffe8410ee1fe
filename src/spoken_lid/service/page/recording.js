// One recording: asking the server about it, and its card.

import { drawAnswer } from "./answer.js";
import { candidates } from "./candidates.js";
import { Playback } from "./playback.js";
import { causeOf, describe, identify, Problem } from "./server.js";
import { clock, sentence } from "./text.js";

const RETRY_SECONDS = 2;

export class Recording {
  /** "waiting", "working", "done" or "failed". */
  state = "waiting";
  /** The last answer, which only a newer one replaces, and the query that it answers. */
  result = null;
  answered = null;
  error = "";
  #track = null;
  #stop = new AbortController();

  /** `isUnsaved` audio exists only in this page. `onChange` is called with each change of state. */
  constructor(file, isUnsaved, onChange) {
    Object.assign(this, { file, isUnsaved, onChange });
    this.card = document.getElementById("recording").content.firstElementChild.cloneNode(true);
    this.playback = new Playback(this.#part(".playback"), file);
    this.#part("h3").textContent = file.name;
    this.#part(".remove").ariaLabel = `Remove ${file.name}`;
    this.#part(".remove").onclick = ({ detail }) => {
      // The second half of a double click may land on a card that has just moved under it.
      if (detail < 2) this.#setRemoved(true);
    };
    this.#part(".undo").onclick = () => this.#setRemoved(false);
    this.#part(".undo").ariaLabel = `Undo removing ${file.name}`;
    this.#part(".retry").onclick = () => this.ask();
    this.#part("select").onchange = ({ target }) => {
      this.#track = target.selectedIndex;
      this.ask();
    };
    if (isUnsaved) {
      this.playback.show(null);
      Object.assign(this.#part(".save"), { href: this.playback.url, download: file.name, hidden: false });
    }
    this.#showWork("Waiting for its turn", 0);
  }

  get isRemoved() {
    return this.card.classList.contains("removed");
  }

  /** Join the queue, unless the answer in hand is for the present candidates and track. */
  ask() {
    this.#stop.abort();
    this.#stop = new AbortController();
    this.#showWork("Waiting for its turn", 0);
    this.#enter(JSON.stringify(this.#query()) === JSON.stringify(this.answered) ? "done" : "waiting");
  }

  discard() {
    this.#stop.abort();
    this.playback.discard();
    this.card.remove();
  }

  async identify() {
    const [{ signal }, query] = [this.#stop, this.#query()];
    this.state = "working";
    try {
      const result = await this.#upload(query, signal);
      this.#track = result.track ?? null;
      Object.assign(this, { result, answered: { ...query, track: this.#track } });
      this.#drawResult();
      this.#enter("done");
    } catch (error) {
      if (!signal.aborted) this.#enter("failed", sentence(causeOf(error)));
    }
  }

  #query() {
    return { languages: candidates(), track: this.#track };
  }

  async #upload(query, signal) {
    // A file that cannot be read would otherwise look like a fault of the network.
    await this.file.slice(0, 1).arrayBuffer().catch(() => {
      throw new Problem("it cannot be read: it has been moved or changed, or it is a folder");
    });
    for (;;) {
      const { megabytes } = (await describe()).limits;
      signal.throwIfAborted();
      if (this.file.size > 1e6 * megabytes) throw new Problem(`it is larger than this server’s limit of ${megabytes} MB`);
      let ticker;
      const onProgress = (share) => {
        if (share < 1) return this.#showWork(`Sending, ${Math.floor(100 * share)}%`, share);
        const start = Date.now();
        this.#showWork("Identifying");
        ticker ??= setInterval(() => this.#showWork(`Identifying, ${clock((Date.now() - start) / 1000)} so far`), 1000);
      };
      try {
        onProgress(0);
        return await identify(this.file, query, { signal, onProgress });
      } catch (error) {
        if (error.status !== 503) throw error;
      } finally {
        clearInterval(ticker);
      }
      this.#showWork("The server is busy; trying again");
      await new Promise((resume) => setTimeout(resume, 1000 * RETRY_SECONDS));
    }
  }

  #part(selector) {
    return this.card.querySelector(selector);
  }

  /** A removed card shrinks to one line, so that nothing jumps and it can be brought back. */
  #setRemoved(isRemoved) {
    this.card.classList.toggle("removed", isRemoved);
    this.playback.player.pause();
    this.#part(isRemoved ? ".undo" : ".remove").focus({ preventScroll: true });
    this.ask();
  }

  #enter(state, error = "") {
    Object.assign(this, { state, error });
    // The button is about to be hidden, and would take the keyboard's place in the page with it.
    if (this.#part(".retry").matches(":focus") && !error) this.#part("h3").focus({ preventScroll: true });
    this.#part(".work").hidden = state !== "waiting";
    this.#part(".failure").hidden = !error;
    this.#part(".failure p").textContent = error && this.result ? `${error} The earlier answer is kept.` : error;
    this.onChange();
  }

  /** With no share, the bar shows only that work goes on. */
  #showWork(text, share) {
    this.#part(".work p").textContent = `${text}…`;
    if (share === undefined) this.#part("progress").removeAttribute("value");
    else this.#part("progress").value = share;
  }

  #drawResult() {
    const { tracks = [], track, warnings } = this.result;
    const title = (name, index) => `Track ${index}${name && ` (${name})`}`;
    this.#part(".tracks").hidden = tracks.length < 2;
    this.#part("select").replaceChildren(
      ...tracks.map((name, index) => new Option(title(name, index), index, false, index === track)),
    );
    // The choice stands in for the server's warning, which it gives only until a track is chosen.
    if (tracks.length > 1) {
      const own = `${title(tracks[track], track)} was identified; the file has ${tracks.length} audio tracks`;
      this.result.warnings = [own, ...warnings.filter((text) => !text.includes("audio tracks"))];
    }
    drawAnswer(this.#part(".answer"), this.result, this.answered.languages);
    this.playback.show(this.result);
  }
}

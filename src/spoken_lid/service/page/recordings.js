// The list of recordings: their turns at the server, and a card for each.

import { clock, drawAnswer, drawTimeline, sentence } from "./answer.js";
import { candidates } from "./candidates.js";
import { identify } from "./server.js";

const AT_ONCE = 2;
const RETRY_SECONDS = 2;

const [section, list, count, template] = ["results", "recordings", "count", "recording"].map((id) =>
  document.getElementById(id),
);

/** In the order in which they were added. */
export const recordings = new Set();

class Recording {
  /** "waiting", "working" or "done"; then it has a result or an error. */
  state = "waiting";
  result = null;
  error = "";
  #stop = new AbortController();

  constructor(file, limits) {
    this.file = file;
    this.limits = limits;
    this.card = template.content.firstElementChild.cloneNode(true);
    this.#part("h3").textContent = file.name;
    this.#part(".remove").ariaLabel = `Remove ${file.name}`;
    this.#part(".remove").onclick = () => remove([this]);
    const player = (this.player = this.#part("audio"));
    player.ariaLabel = `Play ${file.name}`;
    player.ondurationchange = () => this.#drawTimeline();
    player.ontimeupdate = () =>
      this.#part(".timeline").style.setProperty("--played", `${(100 * player.currentTime) / this.#seconds()}%`);
    player.onerror = () => {
      player.hidden = true;
      this.#part(".unplayable").hidden = false;
    };
    this.reset();
  }

  reset() {
    this.#stop.abort();
    this.#stop = new AbortController();
    Object.assign(this, { state: "waiting", result: null, error: "" });
    this.#showWork("Waiting for its turn", 0);
    this.#draw();
  }

  discard() {
    this.#stop.abort();
    URL.revokeObjectURL(this.player.src);
    this.card.remove();
  }

  async identify() {
    const { signal } = this.#stop;
    this.state = "working";
    const outcome = await this.#upload(signal).then(
      (result) => ({ result }),
      (error) => ({ error: error.message }),
    );
    if (signal.aborted) return;
    Object.assign(this, outcome, { state: "done" });
    this.#draw();
    advance();
  }

  async #upload(signal) {
    if (this.file.size > 1e6 * this.limits.megabytes) {
      throw new Error(`it is larger than this server’s limit of ${this.limits.megabytes} MB`);
    }
    // A folder, or a file that has since changed, would otherwise look like a fault of the network.
    await this.file.slice(0, 1).arrayBuffer().catch(() => {
      throw new Error("it cannot be read; if it is a folder, drop the files in it");
    });
    for (;;) {
      signal.throwIfAborted();
      let ticker;
      const onProgress = (share) => {
        if (share < 1) return this.#showWork(`Sending, ${Math.floor(100 * share)}%`, share);
        const start = Date.now();
        this.#showWork("Identifying");
        ticker ??= setInterval(() => this.#showWork(`Identifying, ${clock((Date.now() - start) / 1000)} so far`), 1000);
      };
      try {
        onProgress(0);
        return await identify(this.file, candidates(), { signal, onProgress });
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

  /** With no share, the bar shows only that work goes on. */
  #showWork(text, share) {
    this.#part(".work p").textContent = `${text}…`;
    if (share === undefined) this.#part("progress").removeAttribute("value");
    else this.#part("progress").value = share;
  }

  #draw() {
    this.#part(".work").hidden = this.state === "done";
    this.#part(".error").textContent = this.error && sentence(this.error);
    this.#part(".playback").hidden = !this.result;
    if (!this.result) {
      this.player.pause();
      return this.#part(".answer").replaceChildren();
    }
    drawAnswer(this.#part(".answer"), this.result);
    this.player.src ||= URL.createObjectURL(this.file);
    this.#drawTimeline();
  }

  #seconds() {
    const played = Number.isFinite(this.player.duration) ? this.player.duration : 0;
    return Math.max(played, this.result?.timeline.at(-1)?.end ?? 0);
  }

  #drawTimeline() {
    this.#part(".end").textContent = clock(this.#seconds());
    drawTimeline(this.#part(".timeline"), this.result?.timeline ?? [], this.#seconds(), (start) => {
      if (this.player.error) return;
      this.player.currentTime = start;
      this.player.play();
    });
  }
}

/** Start those whose turn has come, and say how far the list has come. */
function advance() {
  const being = (state) => [...recordings].filter((each) => each.state === state);
  for (const next of being("waiting").slice(0, AT_ONCE - being("working").length)) next.identify();
  const failed = being("done").filter((each) => each.error).length;
  count.textContent = `${being("done").length} of ${recordings.size} done${failed ? `, ${failed} failed` : ""}`;
  section.hidden = !recordings.size;
}

export function add(files, limits) {
  const added = [...files].map((file) => new Recording(file, limits));
  for (const each of added) recordings.add(each);
  list.prepend(...added.map((each) => each.card));
  advance();
}

export function remove(unwanted) {
  for (const each of [...unwanted]) {
    each.discard();
    recordings.delete(each);
  }
  advance();
  // The button that had the keyboard's focus has gone.
  (list.querySelector(".remove") ?? document.getElementById("choose")).focus();
}

export function identifyAgain() {
  for (const each of recordings) each.reset();
  advance();
}

// Live answers about what the microphone hears.

import { drawAnswer } from "./answer.js";
import { candidates } from "./candidates.js";
import { describe, openCall, server } from "./server.js";
import { counted, element, sentence } from "./text.js";

const [button, section, level] = ["speak", "live", "level"].map((id) => document.getElementById(id));
const [answer, failure] = [".answer", ".failure"].map((selector) => section.querySelector(selector));
// An upload is this much larger than its samples, at most.
const HEADER_BYTES = 2000;
const CAUSES = {
  NotAllowedError: "the browser was not allowed to use the microphone; allow it in the address bar",
  NotFoundError: "no microphone was found",
  NotReadableError: "the microphone is in use by another program",
};

let session = null;

class Session {
  blocks = [];
  samples = 0;

  constructor(stream, onEnd) {
    Object.assign(this, { stream, onEnd, context: new AudioContext() });
    stream.getAudioTracks()[0].onended = () => this.stop("the microphone was disconnected");
  }

  async start() {
    await this.context.audioWorklet.addModule("page/capture.js");
    const mono = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
    this.capture = new AudioWorkletNode(this.context, "capture", mono);
    this.capture.port.onmessage = ({ data }) => this.#hear(data);
    answer.replaceChildren(element("p", "language quiet", "Say something…"));
    this.connect();
    this.context.createMediaStreamSource(this.stream).connect(this.capture);
  }

  /** Begin a call with the present candidates, in place of any earlier one. */
  connect() {
    this.#hangUp();
    failure.hidden = true;
    // Whatever is wrong with the server, the call says so too.
    describe().catch(() => {});
    const languages = candidates();
    this.socket = openCall(this.context.sampleRate, languages);
    this.socket.onmessage = ({ data }) => {
      const result = JSON.parse(data);
      if (result.error) this.#recordAlone(result.error);
      else if (result.language !== null) drawAnswer(answer, result, languages, true);
    };
    this.socket.onclose = () => this.#recordAlone("there is no connection to the server");
  }

  #recordAlone(cause) {
    this.#hangUp();
    failure.hidden = false;
    failure.querySelector("p").textContent = `${sentence(cause)} Live answers have stopped, but recording goes on.`;
  }

  #hear(block) {
    const { megabytes, minutes } = server.model.limits;
    this.samples += block.length;
    const isLong = this.samples >= 60 * minutes * this.context.sampleRate;
    if (isLong || 2 * this.samples + HEADER_BYTES > 1e6 * megabytes) {
      return this.stop(`recording stopped at this server’s limit of ${isLong ? counted(minutes, "minute") : `${megabytes} MB`}`);
    }
    this.blocks.push(block);
    level.value = Math.sqrt(Math.max(...block) / 32767);
    if (this.socket.readyState === WebSocket.OPEN) this.socket.send(block);
  }

  stop(problem = "") {
    this.#hangUp();
    if (this.capture) this.capture.port.onmessage = null;
    for (const track of this.stream.getTracks()) track.stop();
    this.context.close();
    this.onEnd(this.blocks.length ? wavFile(this.blocks, this.context.sampleRate) : null, problem);
  }

  #hangUp() {
    if (this.socket) Object.assign(this.socket, { onmessage: null, onclose: null }).close();
  }
}

function wavFile(blocks, rate) {
  const bytes = blocks.reduce((total, block) => total + block.byteLength, 0);
  const words = (...values) => new Uint32Array(values);
  const halves = (...values) => new Uint16Array(values);
  const format = ["fmt ", words(16), halves(1, 1), words(rate, 2 * rate), halves(2, 16)];
  const name = `microphone ${new Date().toTimeString().slice(0, 8).replaceAll(":", ".")}.wav`;
  const parts = ["RIFF", words(36 + bytes), "WAVE", ...format, "data", words(bytes), ...blocks];
  return new File(parts, name, { type: "audio/wav" });
}

function show(current) {
  session = current;
  section.hidden = !session;
  button.classList.toggle("on", Boolean(session));
  button.textContent = session ? "Stop listening" : "Use the microphone";
}

/** When listening ends, `onRecording` gets what was heard, as a file. */
export function offerMicrophone(onRecording, onProblem) {
  let starting = false;
  failure.querySelector("button").onclick = listenAgain;
  button.onclick = async () => {
    if (starting) return;
    if (session) return session.stop();
    if (!navigator.mediaDevices) {
      return onProblem("browsers offer the microphone only to localhost and to HTTPS pages");
    }
    starting = true;
    onProblem("");
    try {
      const audio = { echoCancellation: false, noiseSuppression: false };
      const stream = await navigator.mediaDevices.getUserMedia({ audio });
      show(
        new Session(stream, (file, problem) => {
          show(null);
          onProblem(problem);
          if (file) onRecording(file);
        }),
      );
      await session.start();
    } catch (error) {
      session?.stop();
      onProblem(CAUSES[error.name] ?? "the microphone could not be started");
    }
    starting = false;
  };
}

export function listenAgain() {
  if (session?.capture) session.connect();
}

export function isListening() {
  return Boolean(session);
}

// Live answers about what the microphone hears.

import { drawAnswer, element } from "./answer.js";
import { candidates } from "./candidates.js";
import { openCall } from "./server.js";

const [button, section, level] = ["speak", "live", "level"].map((id) => document.getElementById(id));
const answer = section.querySelector(".answer");
const CAUSES = {
  NotAllowedError: "the browser was not allowed to use the microphone; allow it in the address bar",
  NotFoundError: "no microphone was found",
  NotReadableError: "the microphone is in use by another program",
};

let session = null;

class Session {
  blocks = [];

  constructor(stream, onEnd) {
    Object.assign(this, { stream, onEnd, context: new AudioContext() });
    stream.getAudioTracks()[0].onended = () => this.stop("the microphone was disconnected");
  }

  async start() {
    await this.context.audioWorklet.addModule("page/capture.js");
    const mono = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
    this.capture = new AudioWorkletNode(this.context, "capture", mono);
    this.capture.port.onmessage = ({ data }) => {
      this.blocks.push(data);
      level.value = Math.sqrt(Math.max(...data) / 32767);
      if (this.socket.readyState === WebSocket.OPEN) this.socket.send(data);
    };
    this.connect();
    this.context.createMediaStreamSource(this.stream).connect(this.capture);
  }

  /** Begin a call with the present candidates, in place of any earlier one. */
  connect() {
    this.#hangUp();
    answer.replaceChildren(element("p", "language quiet", "Say something…"));
    this.socket = openCall(this.context.sampleRate, candidates());
    this.socket.onmessage = ({ data }) => {
      const result = JSON.parse(data);
      if (result.error) this.stop(result.error);
      else if (result.language !== null) drawAnswer(answer, result);
    };
    this.socket.onclose = () => this.stop("the connection to the server was lost");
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
      onProblem(CAUSES[error.name] ?? error.message);
    }
    starting = false;
  };
}

export function listenAgain() {
  session?.connect();
}

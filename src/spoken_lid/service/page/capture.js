// Runs on the audio thread, and hands the page blocks of 16-bit samples.

const BLOCK_SECONDS = 0.1;

registerProcessor(
  "capture",
  class extends AudioWorkletProcessor {
    block = new Int16Array(Math.round(BLOCK_SECONDS * sampleRate));
    count = 0;

    process([[samples = []]]) {
      for (const sample of samples) {
        this.block[this.count++] = 32767 * Math.max(-1, Math.min(1, sample));
        if (this.count === this.block.length) {
          this.port.postMessage(this.block);
          this.count = 0;
        }
      }
      return true;
    }
  },
);

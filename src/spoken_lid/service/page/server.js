// Everything that the page asks of the server.

let token = "";

export function useToken(text) {
  token = text.trim();
}

/** What the server refused, and why. The status is 0 if it could not be reached. */
export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

function address(route, languages = [], query = {}) {
  const url = new URL(route, location.href);
  url.search = new URLSearchParams(query);
  for (const label of languages) url.searchParams.append("languages", label);
  return url;
}

// XMLHttpRequest, because fetch cannot tell how far an upload has come.
function ask(method, url, { body, signal, onProgress } = {}) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, url);
    request.responseType = "json";
    if (token) request.setRequestHeader("Authorization", `Bearer ${token}`);
    if (onProgress) request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onload = () => {
      const cause = request.response?.error ?? `the server answered with status ${request.status}`;
      if (request.status === 200) resolve(request.response);
      else reject(new Refusal(cause, request.status));
    };
    request.onerror = () => reject(new Refusal("the server cannot be reached; is it running?", 0));
    request.onabort = () => reject(signal.reason);
    signal?.addEventListener("abort", () => request.abort());
    request.send(body);
  });
}

export function describeModel() {
  return ask("GET", address("model"));
}

export function identify(file, languages, { signal, onProgress }) {
  const body = new FormData();
  body.append("audio", file);
  return ask("POST", address("identify", languages, { timeline: true }), { body, signal, onProgress });
}

export function openCall(rate, languages) {
  const url = address("listen", languages, { rate, encoding: "s16le", ...(token && { token }) });
  url.protocol = url.protocol.replace("http", "ws");
  return new WebSocket(url);
}

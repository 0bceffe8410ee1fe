// Everything that the page asks of the server.

const UNREACHABLE = "the server cannot be reached";
// The statuses for which the server's own words are meant for programs, or a proxy has none.
const CAUSES = {
  0: UNREACHABLE,
  401: "the server needs its token",
  413: "it is too large for this server",
  502: UNREACHABLE,
  503: UNREACHABLE,
  504: "the server took too long to answer",
};

/** Fires "described" whenever the server has described itself, and "locked" when it wants a token. */
export const server = Object.assign(new EventTarget(), { model: null, token: "" });

/** An error whose words are fit to show. `status` is that of HTTP, or 0 if there was no answer. */
export class Problem extends Error {
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }
}

export function causeOf(error) {
  if (error instanceof Problem) return error.message;
  console.error(error);
  return "something went wrong in this page";
}

function address(route, query = {}) {
  const url = new URL(route, location.href);
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values ?? []].flat()) url.searchParams.append(name, value);
  }
  return url;
}

// XMLHttpRequest, because fetch cannot tell how far an upload has come.
function ask(method, url, { body, signal, onProgress } = {}) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = Object.assign(new XMLHttpRequest(), { responseType: "json", timeout: body ? 0 : 30_000 });
    request.open(method, url);
    // No token has other letters, and a browser refuses to put some of them in a header.
    if (/^[!-~]+$/.test(server.token)) request.setRequestHeader("Authorization", `Bearer ${server.token}`);
    if (onProgress) request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onloadend = () => {
      const { status, response } = request;
      if (status === 200 && response) return resolve(response);
      if (status === 401) server.dispatchEvent(new Event("locked"));
      const stated = status !== 401 && typeof response?.error === "string" && response.error;
      reject(new Problem(stated || CAUSES[status] || `the server gave no answer (status ${status})`, status));
    };
    signal?.addEventListener("abort", () => request.abort());
    request.send(body);
  });
}

/** Call this before sending audio: a server that has restarted may have another token, model or limits. */
export async function describe() {
  server.model = await ask("GET", address("model"));
  server.dispatchEvent(new Event("described"));
  return server.model;
}

/** The model's labels for each of some names or codes. */
export function findLanguages(names) {
  return ask("GET", address("languages", { name: names }));
}

export function identify(file, query, { signal, onProgress }) {
  const body = new FormData();
  body.append("audio", file);
  return ask("POST", address("identify", { ...query, timeline: true }), { body, signal, onProgress });
}

export function openCall(rate, languages) {
  const url = address("listen", { languages, rate, encoding: "s16le", token: server.token || null });
  url.protocol = url.protocol.replace("http", "ws");
  return new WebSocket(url);
}

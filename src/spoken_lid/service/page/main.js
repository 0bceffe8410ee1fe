// Joins the parts of the page, and keeps them in step with the server.

import { offerCandidates } from "./candidates.js";
import { isListening, listenAgain, offerMicrophone } from "./microphone.js";
import { add, askAgain, discard, recordings } from "./recordings.js";
import { causeOf, describe, server } from "./server.js";
import { downloadTable } from "./table.js";
import { counted, element, learnNames, sentence } from "./text.js";

const byId = (id) => document.getElementById(id);

function report(problem) {
  byId("problem").textContent = sentence(problem);
}

function hasWorkToLose() {
  return recordings().some((each) => each.result || each.isUnsaved);
}

function offerFiles() {
  const picker = byId("files");
  byId("choose").onclick = () => picker.click();
  picker.onchange = () => {
    add(picker.files);
    picker.value = "";
  };
  // The whole window takes a drop, so that a near miss does not open the file in the page's place.
  const highlight = (on) => document.body.classList.toggle("dragging", on);
  window.ondragleave = () => highlight(false);
  window.ondragover = (event) => {
    event.preventDefault();
    highlight(true);
  };
  window.ondrop = (event) => {
    event.preventDefault();
    highlight(false);
    add(event.dataTransfer.files);
  };
}

function showModel() {
  const { languages, warnings, limits } = server.model;
  learnNames(languages);
  byId("about").textContent = `Drop a recording, or speak. This model knows ${languages.length} languages.`;
  byId("warnings").replaceChildren(...warnings.map((text) => element("p", "warning", sentence(text))));
  byId("limits").textContent =
    `Audio or video, up to ${limits.megabytes.toLocaleString("en")} MB and ${counted(limits.minutes, "minute")} each`;
  byId("inputs").hidden = false;
  byId("sign-in").hidden = byId("reconnect").hidden = true;
}

function askForToken() {
  if (!byId("sign-in").hidden) return;
  byId("sign-in").querySelector("label").textContent = server.token
    ? "This server has a new token"
    : "This server needs its token";
  byId("sign-in").hidden = false;
  byId("token").value = "";
  byId("token").focus();
}

async function connect() {
  const typedToken = !byId("sign-in").hidden;
  try {
    await describe();
    report("");
    if (typedToken) byId("choose").focus();
    askAgain("failed");
    listenAgain();
  } catch (error) {
    if (!server.model) byId("about").textContent = "";
    byId("reconnect").hidden = !byId("sign-in").hidden;
    if (error.status !== 401) report(causeOf(error));
    else report(typedToken ? "that is not this server’s token" : "");
  }
}

server.addEventListener("described", showModel);
server.addEventListener("locked", askForToken);
offerFiles();
offerMicrophone((file) => add([file], true), report);
offerCandidates(() => {
  askAgain();
  listenAgain();
});
byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  server.token = byId("token").value.trim();
  connect();
};
byId("reconnect").onclick = connect;
byId("retry").onclick = () => {
  byId("results-title").focus({ preventScroll: true });
  askAgain("failed");
};
byId("download").onclick = () => downloadTable(recordings());
byId("clear").onclick = () => {
  if (hasWorkToLose() && !confirm("Remove every result from this page?")) return;
  discard(() => true);
  byId("choose").focus();
};
window.onbeforeunload = (event) => {
  if (hasWorkToLose() || isListening()) event.preventDefault();
};
connect();

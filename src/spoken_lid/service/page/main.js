// Joins the parts of the page, once the server has described its model.

import { element, learnNames, sentence } from "./answer.js";
import { offerCandidates } from "./candidates.js";
import { listenAgain, offerMicrophone } from "./microphone.js";
import { add, identifyAgain, recordings, remove } from "./recordings.js";
import { describeModel, useToken } from "./server.js";
import { downloadTable } from "./table.js";

const byId = (id) => document.getElementById(id);

function report(problem) {
  byId("problem").textContent = problem && sentence(problem);
}

function offerFiles(limits) {
  const picker = byId("files");
  byId("limits").textContent = `Audio or video, up to ${limits.megabytes} MB and ${limits.minutes} minutes each`;
  byId("choose").onclick = () => picker.click();
  picker.onchange = () => {
    add(picker.files, limits);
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
    add(event.dataTransfer.files, limits);
  };
}

function open({ languages, warnings, limits }) {
  learnNames(languages);
  byId("about").textContent = `Drop a recording, or speak. This model knows ${languages.length} languages.`;
  byId("inputs").before(...warnings.map((text) => element("p", "warning", sentence(text))));
  byId("inputs").hidden = false;
  offerFiles(limits);
  offerMicrophone((file) => add([file], limits), report);
  offerCandidates(languages, () => {
    identifyAgain();
    listenAgain();
  });
  byId("download").onclick = () => downloadTable(recordings);
  byId("clear").onclick = () => remove(recordings);
}

async function connect() {
  const form = byId("sign-in");
  const typedToken = !form.hidden;
  try {
    open(await describeModel());
    report("");
    form.hidden = true;
    if (typedToken) byId("choose").focus();
  } catch (error) {
    byId("about").textContent = "";
    form.hidden = !typedToken && error.status !== 401;
    byId("token").focus();
    if (error.status !== 401) report(error.message);
    else if (typedToken) report("that is not this server’s token");
  }
}

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  useToken(byId("token").value);
  connect();
};
connect();

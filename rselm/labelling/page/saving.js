// Send the edits one by one, keep them until they are saved, and say which of the two it is.

import { ask, Refusal, send } from "./api.js";
import { byId, counted, dialog, setText } from "./dom.js";
import { accept, app, complain, onChange, remember, update } from "./store.js";

const RETRY_MS = 1000;
// Another tab or QGIS can change the labels, so the page asks this often. A job is followed closely.
const POLL_MS = 1500;
const JOB_POLL_MS = 200;

/** @type {Map<string | undefined, (isSaved: boolean) => void>} */
const waiting = new Map();
let isSending = false;

/** @param {number} ms */
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @param {import("./store.js").Edit} edit @returns {Promise<boolean>} False if it is refused. */
export function save(edit) {
  const id = crypto.getRandomValues(new Uint32Array(2)).join("-");
  keep([...app.unsaved, { ...edit, id }], { advice: "", alert: "" });
  sendAll();
  return new Promise((resolve) => waiting.set(id, resolve));
}

/** @param {import("./store.js").Edit[]} unsaved @param {Partial<typeof app>} changes */
function keep(unsaved, changes) {
  remember("unsaved", unsaved);
  update({ unsaved, ...changes });
}

async function sendAll() {
  if (isSending) return;
  isSending = true;
  while (app.unsaved.length) {
    const edit = app.unsaved[0];
    let isSaved = true;
    try {
      const state = await send(edit);
      if (edit.path) app.unshown.push({ ...edit, revision: state.revision });
      accept(state);
    } catch (error) {
      if (!(error instanceof Refusal)) {
        update({ whyUnsaved: /** @type {Error} */ (error).message });
        await pause(RETRY_MS);
        continue;
      }
      complain(error);
      isSaved = false;
    }
    keep(app.unsaved.slice(1), { whyUnsaved: "" });
    waiting.get(edit.id)?.(isSaved);
    waiting.delete(edit.id);
  }
  isSending = false;
}

export async function refreshState() {
  try {
    accept(await ask("state"));
  } catch (error) {
    update({ whyLost: /** @type {Error} */ (error).message });
  }
}

/** Wait until the running job has ended. */
export async function followJob() {
  do {
    await refreshState();
    if (app.state?.job) await pause(JOB_POLL_MS);
  } while (app.state?.job && !app.whyLost);
}

export async function startSaving() {
  await refreshState();
  sendAll();
  setInterval(() => app.isClosed || document.hidden || refreshState(), POLL_MS);
  addEventListener("focus", () => app.isClosed || refreshState());
}

onChange(() => {
  const { state, unsaved, whyUnsaved, whyLost } = app;
  const file = app.isChecking ? state?.points : state?.file;
  const hasWork = app.isChecking || state?.classes.length;
  let text = file ? `${hasWork ? "Saved to" : "Every stroke will be saved to"} ${file}` : "";
  if (unsaved.length) text = "Saving…";
  if (whyLost) text = "Nothing can be saved now";
  if (whyUnsaved) text = `Not saved: ${counted(unsaved.length, "change")}. Trying again…`;
  setText("saved", text);
  byId("saved").classList.toggle("failed", Boolean(whyUnsaved || whyLost));
});

addEventListener("beforeunload", (event) => app.unsaved.length && event.preventDefault());

byId("close").onclick = async () => {
  if (app.unsaved.length)
    return complain("Some changes are not saved yet, so the page stays open.");
  if (app.state?.job) return complain("A job is running. Wait until it ends, or cancel it.");
  update({ isClosed: true });
  await ask("close").catch(() => {}); // The server can end before its answer arrives.
  const saved = app.state?.classes.length ? `Your labels are in ${app.state.file}. ` : "";
  setText("closed-text", `${saved}To go on, run the same command again. You can close this tab.`);
  dialog("closed").oncancel = (event) => event.preventDefault();
  dialog("closed").showModal();
};

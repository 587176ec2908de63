// The dialog that follows a job, such as making the full map, and then shows its outcome.

import { ask } from "./api.js";
import { byId, control, dialog, fill, make, setText, swatch } from "./dom.js";
import { followJob } from "./saving.js";
import { app, complain, onChange, update } from "./store.js";

/** @type {Record<string, string>} */
const TITLES = { map: "Making the full map", points: "Drawing the points", assess: "Estimating" };

/** @typedef {"map" | "assessment"} Shown */
/** @type {Shown} */
let shown = "map";
let [isRunning, failure] = [false, ""];

/** @param {Shown} outcome */
export function showOutcome(outcome) {
  [shown, failure] = [outcome, ""];
  dialog("finish-dialog").showModal();
  update();
}

/**
 * Start a job, and wait for its end. Returns whether it ended without an error.
 * @param {string} name
 * @param {object} question
 * @param {Shown} outcome What the dialog shows afterwards.
 */
export async function runJob(name, question, outcome) {
  if (app.unsaved.length) {
    complain("Some changes are not saved yet. Try again when they are.");
    return false;
  }
  isRunning = true;
  showOutcome(outcome);
  try {
    await ask(name, question);
    await followJob();
    failure = app.whyLost || (app.state?.jobError ?? "");
  } catch (error) {
    failure = /** @type {Error} */ (error).message;
  }
  isRunning = false;
  update();
  return !failure && dialog("finish-dialog").open;
}

/** @param {import("./store.js").Outcome} outcome */
function show({ header, rows, warnings, command, file, headline, note }) {
  setText("headline", headline);
  fill("outcome-table", [header, rows], () => [
    make("tr", {}, ...header.map((text) => make("th", {}, text))),
    ...rows.map(([colour, name, ...cells]) =>
      make(
        "tr",
        {},
        make("td", {}, swatch(colour), name),
        ...cells.map((text) => make("td", {}, text)),
      ),
    ),
  ]);
  fill("outcome-warnings", warnings, () => warnings.map((text) => make("li", {}, text)));
  setText("outcome-note", note);
  setText("outcome-file", `Saved as ${file}.`);
  setText("command", command);
  byId("report").setAttribute("href", `report/${shown === "map" ? "report_html" : shown}`);
  byId("offer-check").hidden = shown !== "map";
}

byId("cancel").onclick = async () => {
  dialog("finish-dialog").close();
  await ask("cancel").catch(complain);
};
dialog("finish-dialog").addEventListener("cancel", (event) => isRunning && event.preventDefault());

onChange(() => {
  const [job, outcome] = [app.state?.job, app.state?.[shown]];
  const isWorking = isRunning || Boolean(job);
  byId("job").hidden = !isWorking;
  byId("finish-end").hidden = isWorking;
  byId("outcome").hidden = isWorking || Boolean(failure) || !outcome;
  control("job-progress").value = String(job?.done ?? 0);
  setText("job-step", job?.step ?? "");
  setText("job-error", failure);
  const done = outcome?.title ?? "";
  setText(
    "finish-title",
    isWorking ? (TITLES[job?.name ?? ""] ?? "Starting") : failure ? "That did not work" : done,
  );
  if (outcome) show(outcome);
});

// Start the page. Each module draws its own part whenever the store changes.

import "./stage.js";
import "./advice.js";
import "./keys.js";
import "./pixel_card.js";
import { startChecking } from "./checking.js";
import { byId, control, dialog, setText } from "./dom.js";
import { runJob, showOutcome } from "./jobs.js";
import { followJob, startSaving } from "./saving.js";
import { about, app, labelledClasses, onChange, recalled, threshold, update } from "./store.js";

document.title = `${about.name} · rselm label`;
setText("scene-name", about.name);
byId("help-button").onclick = () => dialog("help").showModal();
for (const button of document.querySelectorAll("[data-closes]")) {
  button.addEventListener("click", () => button.closest("dialog")?.close());
}

byId("finish").onclick = () => {
  const [revision, cut] = app.state?.mappedFrom ?? [];
  if (revision === app.state?.revision && cut === threshold()) showOutcome("map");
  else runJob("finish", { threshold: threshold() }, "map");
};
onChange(() => {
  control("finish").disabled = !labelledClasses().length;
});

update();
await startSaving();
if (app.state?.points && recalled("isChecking", app.state.startsWithCheck)) startChecking();
else if (labelledClasses().length) update({ tool: "brush" });
if (app.state?.job) {
  showOutcome(app.state.job.name === "assess" ? "assessment" : "map");
  followJob();
}

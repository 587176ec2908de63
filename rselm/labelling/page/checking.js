// Step through the validation points, blind to the map.

import { ask } from "./api.js";
import { goTo, moveTo } from "./camera.js";
import { byId, control, dialog, fill, make, setText, swatch } from "./dom.js";
import { runJob } from "./jobs.js";
import { save } from "./saving.js";
import { app, complain, onChange, remember, update } from "./store.js";

/** @typedef {{feature: number, place: import("./store.js").Place | null, answer: string | null}} Point */

const KEYS = "123456789qwertyuiop";
const CLOSE_UP = 12;

/** @type {Point[]} */
let points = [];
/** @type {{key: string, answer: string, colour: string}[]} */
let choices = [];
let current = 0;

const answered = () => points.filter((point) => point.answer).length;

export async function startChecking() {
  try {
    const found = await ask("points");
    /** @type {import("./store.js").LandClass[]} */
    const classes = found.classes;
    points = found.points;
    choices = [
      ...classes.map(({ name, colour }, at) => ({ key: KEYS[at] ?? "", answer: name, colour })),
      { key: "n", answer: found.noneOfThese, colour: "transparent" },
      { key: "0", answer: found.cannotTell, colour: "transparent" },
    ];
    dialog("finish-dialog").close();
    remember("isChecking", true);
    update({ isChecking: true, advice: "" });
    moveTo(0, 0, CLOSE_UP);
    visit(
      Math.max(
        points.findIndex((point) => !point.answer),
        0,
      ),
    );
  } catch (error) {
    complain(error);
  }
}

/** @param {number} at */
function visit(at) {
  current = Math.min(Math.max(at, 0), points.length - 1);
  const { place } = points[current];
  if (place) goTo(place, 2);
  else complain("This point is not on the scene. If you have no other source, press 0.");
  update({ marked: place });
}

/** @param {string} answer */
async function give(answer) {
  const [point, isLast] = [points[current], points.every((it, at) => it.answer || at === current)];
  const [earlier, saving] = [
    point.answer,
    save({ kind: "answer", feature: point.feature, place: point.place, answer }),
  ];
  point.answer = answer;
  const later = points.findIndex((other, at) => at > current && !other.answer);
  // A correction of an earlier answer moves on by one, so that the user can go through them.
  if (earlier || isLast) visit(current + 1);
  else visit(later >= 0 ? later : points.findIndex((other) => !other.answer));
  if (!(await saving)) point.answer = earlier;
  else if (isLast && !earlier) estimate();
  update();
}

const isOfThisMap = () => app.state?.pointsMap === app.state?.map?.file;
const estimate = () => runJob("assess", {}, "assessment");

/** Returns whether the key is one of this mode's. @param {string} key */
export function pressWhileChecking(key) {
  const choice = choices.find((item) => item.key === key);
  const step = { backspace: -1, "ctrl+z": -1, enter: 1 }[key];
  if (choice) give(choice.answer);
  else if (step) visit(current + step);
  return Boolean(choice || step);
}

byId("check-start").onclick = async () => {
  const size = Number(control("check-size").value);
  if (isOfThisMap() || (await runJob("sample", { size }, "map"))) startChecking();
};
byId("check-resume").onclick = startChecking;
byId("check-back").onclick = () => visit(current - 1);
byId("check-forward").onclick = () => visit(current + 1);
byId("check-estimate").onclick = estimate;
byId("check-again").onclick = estimate;
byId("check-leave").onclick = () => {
  remember("isChecking", false);
  update({ isChecking: false, marked: null });
};

onChange(() => {
  document.body.classList.toggle("is-checking", app.isChecking);
  const earlier = app.state?.points ? app.state.pointsMap : "";
  byId("earlier-check").hidden = !earlier;
  setText("check-resume", `Go on with the points of ${earlier}`);
  byId("check-size").hidden = isOfThisMap();
  setText("check-start", isOfThisMap() ? "Go on with the check" : "Check the map");
  byId("other-check").hidden = !earlier || isOfThisMap();
  if (!app.isChecking) return;
  setText("check-count", `Point ${current + 1} of ${points.length}`);
  setText("check-answered", `${answered()} answered`);
  control("check-progress").value = String(answered() / points.length);
  control("check-estimate").disabled = !answered();
  byId("check-estimate").classList.toggle("primary", answered() === points.length);
  const given = points[current].answer;
  fill("answers", [choices, given], () =>
    choices.map(({ key, answer, colour }) => {
      const parts = [
        make("kbd", {}, key.toUpperCase() || "·"),
        swatch(colour),
        make("div", {}, answer),
      ];
      const button = make("button", { className: "choose", onclick: () => give(answer) }, ...parts);
      return make("li", { className: answer === given ? "chosen" : "" }, button);
    }),
  );
});

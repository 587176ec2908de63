// Say what to do next, and how the labels fare when they are held out.

import { ask } from "./api.js";
import { goTo } from "./camera.js";
import { lackOf } from "./classes.js";
import { byId, control, counted, percent, setText } from "./dom.js";
import { refreshState } from "./saving.js";
import { isBusy } from "./stage.js";
import {
  app,
  chosenClass,
  classes,
  complain,
  labelledClasses,
  onChange,
  remember,
  threshold,
  update,
} from "./store.js";

// The test waits this long after the map is drawn, so that it does not slow the next stroke.
const TEST_AFTER_MS = 500;
const CLOSE_UP = 6;
// The suggestions take the classes in turn. After this many, the first class has its turn again.
const SUGGESTIONS = 24;

let [timer, isTesting, askedFor, bestAccuracy, rank, suspect] = [0, false, 0, 0, 0, 0];

async function test() {
  [isTesting, askedFor] = [true, app.state?.revision ?? 0];
  const review = await ask("review").catch(() => null); // The next stroke cancels it.
  if (review) {
    bestAccuracy = Math.max(bestAccuracy, review.accuracy ?? 0);
    suspect = 0;
    await refreshState();
  }
  isTesting = false;
  update(review ? { review } : {});
}

async function goToNext() {
  try {
    const { place, classes } = await ask("next", {
      rank: rank++ % SUGGESTIONS,
      threshold: threshold(),
    });
    goTo(place, CLOSE_UP);
    const advice = `The map wavers here between ${classes.join(" and ")}. If you can tell what it is, label it. If not, press N again.`;
    update({ marked: place, advice });
  } catch (error) {
    complain(error);
  }
}

function goToSuspect() {
  const suspects = app.review?.suspects ?? [];
  const { place, labelled, mapped } = suspects[suspect++ % suspects.length];
  goTo(place, CLOSE_UP);
  const advice = `You labelled this as ${labelled}, but by your other labels it looks like ${mapped}. If it is wrong, paint over it. If it is right, label more like it. L hides the labels.`;
  update({ marked: place, advice });
}

function hint() {
  const [chosen, labelled] = [chosenClass(), labelledClasses()];
  if (app.isChecking) {
    return "What is on the ground in the marked pixel? Press the key of its class. The map is hidden, so that it cannot sway you.";
  }
  if (!classes().length || !chosen) {
    return "Start by adding a class that you can see, such as water or forest. The wheel zooms, dragging moves the scene, and F shows all of it.";
  }
  if (app.tool === "cluster") {
    return `Point at a cluster to see all of it. If it is ${chosen.name}, click it, and a few places in it get that label. Press B to return to the brush and the map.`;
  }
  if (app.tool === "polygon" && app.isDrawing)
    return "Double-click or press Enter to end the polygon.";
  if (app.tool === "wand") {
    return `A click labels the pixels that light up as ${chosen.name}. If they are too few or too many, change the tolerance with [ and ].`;
  }
  if (!chosen.pixels) {
    return `Paint a few short strokes on ${chosen.name}, in different places. The wheel zooms, and dragging with the right button moves the scene.`;
  }
  if (labelled.length === 1) {
    return `The map shows what looks like ${labelled[0].name}. Label it in more places, and move the slider for less or more. Or add the other classes for a full map.`;
  }
  const lacking = classes()
    .filter(lackOf)
    .map((item) => item.name);
  const more = lacking.length ? `Label more of ${lacking.slice(0, 3).join(", ")}. ` : "";
  const end = lacking.length ? "" : " When it looks right, finish the map.";
  return `${more}Paint the right class wherever the map is wrong. M flips the map, and N finds a useful place.${end}`;
}

function showHeldOut() {
  const { review } = app;
  const isOne = labelledClasses().length === 1;
  const share = isOne ? Object.values(review?.found ?? {})[0] : review?.accuracy;
  const figure = share == null ? "not tested yet" : percent(share);
  setText("held-out", `Labels ${isOne ? "found" : "right"} when held out: ${figure}`);
  let note = "This tests your labels, and not the whole map. After Finish, you can check the map.";
  if (share == null) note = "A class can be tested once it is labelled in two separate places.";
  else if (isOne)
    note = "This is with the slider in the middle. It cannot show how much else is mapped.";
  else if (share < bestAccuracy - 0.01) {
    note = `It was ${percent(bestAccuracy)}. Press S to look for a wrong label. If they are right, the fall only shows that you labelled harder places, which improves the map.`;
  }
  const isOutdated = review?.revision !== app.state?.revision;
  setText("held-out-note", isOutdated && share == null ? "Testing…" : note);
  for (const id of ["held-out", "held-out-note"]) byId(id).classList.toggle("outdated", isOutdated);
  const count = review?.suspectCount ?? 0;
  setText("suspect-text", count ? `Visit ${counted(count, "suspect label")}` : "No suspect labels");
  control("suspect").disabled = !count;
}

byId("next").onclick = goToNext;
byId("suspect").onclick = goToSuspect;
// A lower threshold maps more, and more belongs on the slider's right.
control("threshold").valueAsNumber = 1 - app.threshold;
control("threshold").oninput = () => {
  const chosen = Math.round(100 * (1 - control("threshold").valueAsNumber)) / 100;
  remember("threshold", chosen);
  update({ threshold: chosen, showsMap: true });
};

onChange(() => {
  const labelled = labelledClasses().length;
  byId("improve").hidden = control("next").disabled = !labelled;
  byId("one-class").hidden = labelled !== 1;
  showHeldOut();
  setText("hint", app.state ? app.advice || hint() : "Opening the labels…");
  const alert = app.isClosed ? "" : app.whyUnsaved || app.whyLost || app.alert || app.whyBlank;
  setText("alert", alert);
  byId("alert").hidden = !alert;

  clearTimeout(timer);
  // An edit cancels the test, even one that is refused and so leaves the revision as it was.
  if (isTesting && app.unsaved.length) askedFor = -1;
  const isIdle = !(isTesting || isBusy() || app.isDrawing || app.isChecking || app.state?.job);
  if (labelled && isIdle && askedFor !== app.state?.revision)
    timer = setTimeout(test, TEST_AFTER_MS);
});

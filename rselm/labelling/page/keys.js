// The keyboard.

import { pan, showWhole, zoom } from "./camera.js";
import { pressWhileChecking } from "./checking.js";
import { CLASS_KEYS, chooseClass } from "./classes.js";
import { byId, dialog } from "./dom.js";
import { app, classes, update } from "./store.js";
import { chooseTool, endPolygon, holdSpace, resize, takeBack } from "./tools.js";
import { nextColours, stepDate } from "./view_panel.js";

const PAN = 160;
/** @param {string} id */
const click = (id) => () => byId(id).click();

/** @type {Record<string, () => unknown>} */
const ALWAYS = {
  "+": () => zoom(2),
  "=": () => zoom(2),
  "-": () => zoom(0.5),
  f: showWhole,
  arrowleft: () => pan(PAN, 0),
  arrowright: () => pan(-PAN, 0),
  arrowup: () => pan(0, PAN),
  arrowdown: () => pan(0, -PAN),
  " ": () => holdSpace(true),
  c: nextColours,
  ",": () => stepDate(-1),
  ".": () => stepDate(1),
  g: click("background"),
  "?": () => dialog("help").showModal(),
};

/** @type {Record<string, () => unknown>} */
const LABELLING = {
  h: () => chooseTool("look"),
  b: () => chooseTool("brush"),
  p: () => chooseTool("polygon"),
  o: () => chooseTool("point"),
  w: () => chooseTool("wand"),
  k: () => chooseTool("cluster"),
  e: () => chooseTool("eraser"),
  "[": () => resize(-1),
  "]": () => resize(1),
  enter: endPolygon,
  backspace: () => takeBack(1),
  escape: () => takeBack(Number.POSITIVE_INFINITY) || update({ marked: null, advice: "" }),
  "ctrl+z": click("undo"),
  "ctrl+y": click("redo"),
  "ctrl+shift+z": click("redo"),
  a: () => byId("new-class").focus(),
  m: click("show-map"),
  d: click("show-doubt"),
  l: click("show-labels"),
  n: click("next"),
  s: click("suspect"),
};

/** @param {KeyboardEvent} event */
function nameOf(event) {
  // Many keyboards need AltGr for [ and ], which Windows reports as Ctrl and Alt.
  if ((event.ctrlKey && !event.altKey) || event.metaKey) {
    return `ctrl+${event.shiftKey ? "shift+" : ""}${event.key.toLowerCase()}`;
  }
  const key = event.key.toLowerCase();
  // A French keyboard needs Shift for its digits, so the key's place counts too.
  const isOther = key in ALWAYS || key in LABELLING;
  return !isOther && event.code.startsWith("Digit") ? event.code.slice(-1) : key;
}

addEventListener("keydown", (event) => {
  const [target, key] = [/** @type {HTMLElement} */ (event.target), nameOf(event)];
  if (document.querySelector("dialog[open]")) return;
  if (target.matches("input:not([type])")) return key === "escape" && target.blur();
  // A control that was reached with Tab keeps the keys that work it.
  if (target !== document.body && /^(enter| |arrow.*)$/.test(key)) return;
  const item = CLASS_KEYS.includes(key) ? classes()[CLASS_KEYS.indexOf(key)] : undefined;
  if (ALWAYS[key]) ALWAYS[key]();
  // A key that is held down must not answer a run of points unseen.
  else if (app.isChecking)
    return !event.repeat && pressWhileChecking(key) && event.preventDefault();
  else if (LABELLING[key]) LABELLING[key]();
  else if (item) chooseClass(item.code);
  else return;
  event.preventDefault();
});

addEventListener("keyup", (event) => event.key === " " && holdSpace(false));
addEventListener("blur", () => holdSpace(false));

// After the mouse has used a control, the keys belong to the scene again.
addEventListener("click", (event) => {
  const used = document.activeElement;
  if (event.detail && used instanceof HTMLElement && used.matches("button, summary, input[type]"))
    used.blur();
});
addEventListener(
  "change",
  (event) => event.target instanceof HTMLSelectElement && event.target.blur(),
);

// Turn the mouse into strokes, and show what is being drawn.

import { ask } from "./api.js";
import { camera, pan, prepared, toScene, toScreen, zoom } from "./camera.js";
import { byId, control, setText } from "./dom.js";
import { save } from "./saving.js";
import { highlightCluster, isPreview, shownAt } from "./stage.js";
import { app, classes, complain, onChange, update } from "./store.js";

/** @typedef {import("./store.js").Place} Place */

const WIDTHS = [1, 2, 3, 5, 7, 10, 15, 20, 30, 50];
/** @type {Record<string, {name: string, key: "width" | "tolerance" | "clusters", unit: string, values: number[]}>} */
const SIZES = {
  brush: { name: "Width", key: "width", unit: " px", values: WIDTHS },
  eraser: { name: "Width", key: "width", unit: " px", values: WIDTHS },
  wand: {
    name: "Tolerance",
    key: "tolerance",
    unit: "",
    values: [0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5],
  },
  cluster: { name: "Clusters", key: "clusters", unit: "", values: [4, 6, 8, 12, 16, 24, 32] },
};
const CLICK = 4; // A press that moves fewer dots than this is a click.
const MOST_VERTICES = 15000;

const surface = byId("pointer");
/** @type {Place[]} The stroke or the polygon so far. */
let path = [];
/** @type {Place | null} Where the pointer is on screen. */
let pointer = null;
/** @type {{from: Place, moved: number, button: number} | null} */
let dragging = null;
/** @type {Place[]} The pixels that the wand would take. */
let wanded = [];
let [isSpaceDown, wandTimer] = [false, 0];

const tool = () => (app.isChecking || isSpaceDown ? "look" : app.tool);
/** @param {MouseEvent} event @returns {Place} */
function pointOf(event) {
  const { left, top } = surface.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}
/** @param {Place} one @param {Place} other */
const distance = (one, other) => Math.hypot(one[0] - other[0], one[1] - other[1]);
/** @param {Place} place @returns {Place} */
const pixelOf = ([x, y]) => [Math.floor(x), Math.floor(y)];

/** @param {string} name */
export function chooseTool(name) {
  [path, wanded] = [[], []];
  highlightCluster(null);
  update({
    tool: name,
    isDrawing: false,
    advice: "",
    showsMap: app.showsMap || name === "cluster",
  });
}

/** @param {boolean} isDown */
export function holdSpace(isDown) {
  isSpaceDown = isDown;
  update();
}

/** @param {number} steps */
export function resize(steps) {
  control("size").stepUp(steps);
  control("size").dispatchEvent(new Event("input"));
}

export function endPolygon() {
  if (app.tool !== "polygon" || path.length < 3) return;
  save({ kind: "polygon", path, code: app.code });
  takeBack(path.length);
}

/** Take back the last corners of a polygon. Returns false if it had none. @param {number} count */
export function takeBack(count) {
  const had = path.length > 0;
  path = path.slice(0, -count);
  update({ isDrawing: path.length > 0 });
  return had;
}

/** @param {Place} point */
function press(point) {
  const [place, { code }] = [toScene(point), app];
  if (code === null && app.tool !== "eraser") {
    complain("First add a class to label with.");
    return setTimeout(() => byId("new-class").focus());
  }
  if (app.tool === "point") {
    const [column, row] = pixelOf(place);
    save({ kind: "brush", path: [[column + 0.5, row + 0.5]], width: 1, code });
  } else if (app.tool === "wand") {
    save({ kind: "wand", place, tolerance: app.tolerance, code });
  } else if (app.tool === "cluster") {
    const advice =
      "A few places in that cluster, all over the scene, have that label now. Name more clusters, or press B to see the map.";
    save({ kind: "cluster", place, clusters: app.clusters, code }).then(
      (is) => is && update({ advice }),
    );
  } else if (path.length > 2 && distance(point, toScreen(path[0])) < 2 * CLICK) {
    endPolygon();
  } else if (!path.length || distance(point, toScreen(path[path.length - 1])) >= CLICK) {
    path.push(place);
    update({ isDrawing: true });
  }
}

surface.addEventListener("pointerdown", (event) => {
  /** @type {HTMLElement} */ (document.activeElement).blur();
  surface.setPointerCapture(event.pointerId);
  pointer = pointOf(event);
  if (event.button || tool() === "look")
    dragging = { from: pointer, moved: 0, button: event.button };
  else press(pointer);
});

surface.addEventListener("pointermove", (event) => {
  pointer = pointOf(event);
  const place = toScene(pointer);
  if (dragging) {
    pan(pointer[0] - dragging.from[0], pointer[1] - dragging.from[1]);
    dragging = {
      ...dragging,
      from: pointer,
      moved: dragging.moved + distance(pointer, dragging.from),
    };
  } else if (path.length && app.tool !== "polygon") {
    // A browser reports one move for each frame, and keeps the points between them.
    const between = event.getCoalescedEvents?.() ?? [];
    for (const move of path.length < MOST_VERTICES ? [...between, event] : []) {
      const point = pointOf(move);
      if (distance(point, toScreen(path[path.length - 1])) >= 1) path.push(toScene(point));
    }
  } else if (tool() === "cluster") {
    highlightCluster(place);
  } else if (tool() === "wand") {
    previewWand();
  }
  draw();
});

/** @param {PointerEvent} event */
const release = (event) => {
  if (dragging) {
    const isClick = dragging.moved < CLICK && dragging.button !== 1 && !app.isChecking;
    dragging = null;
    if (isClick) update({ marked: pixelOf(toScene(pointOf(event))) });
  } else if (path.length && app.tool !== "polygon") {
    save({ kind: "brush", path, width: app.width, code: app.tool === "eraser" ? null : app.code });
    takeBack(path.length);
  }
};

surface.onpointerup = surface.onpointercancel = release;
surface.onpointerleave = () => {
  [pointer, wanded] = [null, []];
  highlightCluster(null);
  draw();
};
surface.ondblclick = endPolygon;
surface.addEventListener("contextmenu", (event) => event.preventDefault());
surface.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    // A pinch on a trackpad comes as a small turn with Ctrl, and Firefox can count in lines.
    const turn = event.deltaY * (event.deltaMode ? 40 : event.ctrlKey ? 4 : 1);
    zoom(2 ** (-Math.max(Math.min(turn, 240), -240) / 240), pointOf(event));
  },
  { passive: false },
);

function previewWand() {
  clearTimeout(wandTimer);
  wandTimer = setTimeout(async () => {
    const from = pointer;
    const asked = from && { place: toScene(from), tolerance: app.tolerance };
    const answer = asked && (await ask("wand", asked).catch(() => null));
    if (pointer === from && app.tool === "wand") wanded = answer?.pixels ?? [];
    draw();
  }, 50);
}

/** @param {CanvasRenderingContext2D} pen @param {import("./store.js").Edit} edit */
function drawEdit(pen, { kind, path = [], width = 0, code }) {
  const colour = classes().find((item) => item.code === code)?.colour ?? "#101010";
  pen.beginPath();
  pen.moveTo(path[0][0] + 0.01, path[0][1]); // A line without any length would not be drawn.
  for (const place of path) pen.lineTo(...place);
  pen.lineCap = pen.lineJoin = "round";
  if (kind === "polygon") {
    pen.closePath();
    pen.fillStyle = `${colour}88`;
    pen.fill();
  }
  const rim = app.whyUnsaved ? "#ff3b30" : "#ffffff";
  for (const [style, extra] of /** @type {const} */ ([
    [rim, 4],
    [colour, 1],
  ])) {
    [pen.strokeStyle, pen.lineWidth] = [style, width + extra / camera.scale];
    pen.stroke();
  }
}

/** Outline the pen's path so that it shows on any ground. @param {CanvasRenderingContext2D} pen @param {string} colour */
function outline(pen, colour) {
  for (const [style, width] of /** @type {const} */ ([
    ["#000", 3.5],
    [colour, 1.5],
  ])) {
    [pen.strokeStyle, pen.lineWidth] = [style, width / camera.scale];
    pen.stroke();
  }
}

function draw() {
  const [pen, place] = [prepared("pointer"), pointer && toScene(pointer)];
  const code = app.tool === "eraser" ? null : app.code;
  for (const edit of [...app.unshown, ...app.unsaved]) if (edit.path) drawEdit(pen, edit);
  if (path.length && app.tool === "polygon") {
    drawEdit(pen, { kind: "polygon", path: place ? [...path, place] : path, code });
  } else if (path.length) {
    drawEdit(pen, { kind: "brush", path, width: app.width, code });
  }
  pen.beginPath();
  for (const [column, row] of tool() === "wand" ? wanded : []) pen.rect(column, row, 1, 1);
  pen.fillStyle = "#00e5ff99";
  pen.fill();

  pen.beginPath();
  if (place && SIZES[tool()]?.key === "width") pen.arc(...place, app.width / 2, 0, 2 * Math.PI);
  if (place && tool() === "point") pen.rect(...pixelOf(place), 1, 1);
  outline(pen, "#fff");
  if (app.marked) drawMark(pen, app.marked);

  const preview = isPreview() ? "A preview: zoom in for the exact map" : "";
  setText("under-pointer", [place && shownAt(place), preview].filter(Boolean).join(" · "));
}

/** The pixel's outline stays outside it, and four ticks lead to it. @param {CanvasRenderingContext2D} pen @param {Place} pixel */
function drawMark(pen, [column, row]) {
  const dot = 1 / camera.scale;
  pen.beginPath();
  pen.rect(column - 2 * dot, row - 2 * dot, 1 + 4 * dot, 1 + 4 * dot);
  for (const [x, y] of [
    [0, 1],
    [1, 0],
    [0, -1],
    [-1, 0],
  ]) {
    pen.moveTo(column + 0.5 + x * (0.5 + 16 * dot), row + 0.5 + y * (0.5 + 16 * dot));
    pen.lineTo(column + 0.5 + x * (0.5 + 40 * dot), row + 0.5 + y * (0.5 + 40 * dot));
  }
  outline(pen, "#ffe600");
}

const buttons = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("[data-tool]")]);
for (const button of buttons) button.onclick = () => chooseTool(button.dataset.tool ?? "look");
byId("undo").onclick = () => takeBack(1) || save({ kind: "undo" });
byId("redo").onclick = () => save({ kind: "redo" });
control("size").oninput = () => {
  const size = SIZES[app.tool];
  if (size) update({ [size.key]: size.values[control("size").valueAsNumber] });
  if (app.tool === "wand") previewWand();
};

onChange(() => {
  for (const button of buttons) button.ariaPressed = String(button.dataset.tool === app.tool);
  control("undo").disabled = !(app.state?.canUndo || app.unsaved.length || path.length);
  control("redo").disabled = !(app.state?.canRedo || app.unsaved.length);
  surface.classList.toggle("moving", tool() === "look");
  const size = SIZES[app.tool];
  byId("tool-size").hidden = !size;
  if (size) {
    control("size").max = String(size.values.length - 1);
    control("size").valueAsNumber = size.values.indexOf(app[size.key]);
    setText("size-name", size.name);
    setText("size-value", app[size.key] + size.unit);
  }
  draw();
});

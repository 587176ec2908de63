// Draw the scene, the map over it, and the labels.

import { camera, isZooming, prepared, visible, wholeView } from "./camera.js";
import { byId } from "./dom.js";
import { byteAt, canvasOf, Layer } from "./layers.js";
import { app, classes, labelledClasses, onChange, threshold, update } from "./store.js";

/** @typedef {import("./layers.js").Picture} Picture */

const FINEST_BACKGROUND = -7;
const UNDERLAY_CELLS = 1_000_000;
// The map waits for the scene, which is more urgent, but for no more attempts than this.
const PATIENCE = 4;
// While the scene is being dragged, the map is fetched only after it has rested this long.
const REST_MS = 70;

const [scene, background, labels, map, doubt, clusters] =
  "scene background labels map doubt clusters".split(" ").map((name) => new Layer(name));
// A coarse picture of the whole scene lies under the rest, so that moving it opens no gap.
const underlay = new Layer("scene");
const layers = [scene, background, labels, map, doubt, clusters];
let [lastCamera, movedAt, isScheduled, drawn] = ["", 0, false, /** @type {unknown[]} */ ([])];
/** @type {number | null} The cluster under the pointer. */
let highlighted = null;

function overlay() {
  if (app.isChecking) return null;
  if (app.tool === "cluster") return app.showsMap ? clusters : null;
  if (!labelledClasses().length) return null;
  return app.showsDoubt ? doubt : app.showsMap ? map : null;
}

function request() {
  if (lastCamera !== JSON.stringify(camera)) {
    [lastCamera, movedAt] = [JSON.stringify(camera), performance.now()];
    setTimeout(update, REST_MS + 5);
  }
  const [view, mayLoad] = [visible(), !isZooming() && !app.isClosed];
  const colours = { bands: app.bands, date: app.date, is_local: app.isLocal };
  scene.want(view, app.isLocal ? { ...colours, view } : colours, mayLoad);
  background.want(app.showsBackground ? visible(FINEST_BACKGROUND) : null, {}, mayLoad);
  const revision = app.state?.revision;
  labels.want(app.state && !app.isChecking ? view : null, { revision }, mayLoad);

  const isResting = performance.now() - movedAt >= REST_MS;
  const isTime = mayLoad && isResting && (!scene.isBusy || scene.attempts >= PATIENCE);
  const needsUnderlay = app.state?.hasOverview && !app.isLocal;
  underlay.want(needsUnderlay ? wholeView(UNDERLAY_CELLS) : null, colours, isTime && !isBusy());
  const model = { revision, threshold: threshold(), isSmoothed: app.state?.isSmoothed };
  for (const layer of [map, doubt, clusters]) {
    const options = layer === clusters ? { clusters: app.clusters } : model;
    // A layer that was hidden must not flash an old map when it is shown again.
    if (layer !== overlay()) {
      layer.pictures = layer.pictures.filter((item) => item.key === JSON.stringify(options));
    }
    layer.want(layer === overlay() ? view : null, options, isTime);
  }
  app.whyBlank = layers.find((layer) => layer.error)?.error ?? "";
}

/** @param {string} colour @param {number} alpha */
function packed(colour, alpha) {
  const parts = [1, 3, 5].map((at) => Number.parseInt(colour.slice(at, at + 2), 16));
  return new Uint32Array(new Uint8Array([...parts, alpha]).buffer)[0];
}

/** @param {Layer} layer @param {Picture} picture */
function palette(layer, { about }) {
  const colours = new Uint32Array(256);
  if (layer === doubt)
    return colours.map((_, at) => (at < 255 ? packed("#ff2bd6", at ** 2 / 254) : 0));
  for (const [at, item] of (about.classes ?? []).entries()) {
    if (layer === clusters && highlighted !== null) {
      colours[at] = at === highlighted ? packed("#ffff00", 255) : packed("#000000", 150);
    } else if (layer === map && at === 1 && labelledClasses().length === 1) {
      colours[at] = packed("#000000", 150); // Dimming the rest makes the one class stand out.
    } else {
      colours[at] = packed(item.colour, 255);
    }
  }
  return colours;
}

/** @param {CanvasRenderingContext2D} pen @param {Layer} layer @param {boolean} hasPalette */
function drawLayer(pen, layer, hasPalette) {
  const far = 1e4 / camera.scale;
  pen.save();
  pen.imageSmoothingEnabled = false;
  for (const picture of [...layer.pictures].reverse()) {
    const [top, left, bottom, right] = picture.cells.map((edge) => edge * 2 ** picture.level);
    const canvas = canvasOf(picture, hasPalette ? (item) => palette(layer, item) : null);
    pen.drawImage(canvas, left, top, right - left, bottom - top);
    // An older picture shows only around the newer ones.
    pen.beginPath();
    pen.rect(camera.x - far, camera.y - far, 2 * far, 2 * far);
    pen.rect(left, top, right - left, bottom - top);
    pen.clip("evenodd");
  }
  pen.restore();
}

function drawLabels() {
  const [pen, picture] = [prepared("labels"), labels.pictures.at(-1)];
  if (!picture || !app.showsLabels || app.isChecking) return;
  const runs = new Int32Array(picture.bytes.buffer, picture.bytes.byteOffset);
  const [step, [top, left]] = [2 ** picture.level, picture.cells];
  // A label is at least a few dots wide, and has a black and white rim that shows on any ground.
  const least = Math.max(1.5 / camera.scale - step / 2, 0);
  /** @param {number} rim @param {(code: number, box: [number, number, number, number]) => void} use */
  const eachRun = (rim, use) => {
    const extra = least + rim / camera.scale;
    for (let at = 0; at < runs.length; at += 4) {
      const [x, y] = [(left + runs[at + 1]) * step - extra, (top + runs[at]) * step - extra];
      use(runs[at + 3], [x, y, runs[at + 2] * step + 2 * extra, step + 2 * extra]);
    }
  };
  pen.fillStyle = "#000";
  eachRun(2.5, (_, box) => pen.fillRect(...box));
  pen.fillStyle = "#fff";
  eachRun(1.5, (_, box) => pen.fillRect(...box));
  eachRun(0.3, (_, box) => pen.clearRect(...box));
  // The ground shows through, so that a label can be judged. One path for each class has no seams.
  const paths = new Map(classes().map((item) => [item.code, new Path2D()]));
  eachRun(0.3, (code, box) => paths.get(code)?.rect(...box));
  pen.globalAlpha = camera.scale < 3 ? 0.9 : 0.45;
  for (const { code, colour } of classes()) {
    pen.fillStyle = colour;
    pen.fill(/** @type {Path2D} */ (paths.get(code)));
  }
}

function draw() {
  isScheduled = false;
  const shown = overlay();
  const { clientWidth, clientHeight } = byId("stage");
  const now = [
    lastCamera,
    clientWidth,
    clientHeight,
    shown,
    highlighted,
    app.opacity,
    app.isChecking,
    app.showsBackground,
    app.showsLabels,
    ...layers.map((layer) => layer.pictures.at(-1)),
  ];
  if (now.some((item, at) => item !== drawn[at])) {
    drawn = now;
    const pen = prepared("scene");
    if (scene.isBusy && underlay.wish && !underlay.isBusy) drawLayer(pen, underlay, false);
    drawLayer(pen, scene, false);
    if (app.showsBackground) drawLayer(pen, background, false);
    pen.globalAlpha = shown === doubt ? Math.sqrt(app.opacity) : app.opacity;
    if (shown) drawLayer(pen, shown, true);
    drawLabels();
  }
  const revision = labels.pictures.at(-1)?.about.revision ?? 0;
  const unshown = app.unshown.filter((edit) => (edit.revision ?? 0) > revision);
  if (unshown.length < app.unshown.length) update({ unshown });
  if (!isBusy()) byId("stage").ariaBusy = "false";
  if (!scene.isBusy && !isZooming()) byId("scene").ariaBusy = "false";
}

export const isBusy = () =>
  !app.state || isZooming() || app.unsaved.length > 0 || layers.some((layer) => layer.isBusy);

/** Light up the cluster at a place. @param {number[] | null} place */
export function highlightCluster(place) {
  const value = (place && byteAt(clusters, place)?.value) ?? null;
  if (highlighted === (value === 255 ? null : value)) return;
  highlighted = value === 255 ? null : value;
  for (const picture of clusters.pictures) picture.canvas = undefined;
  update();
}

/** The name of the class or the cluster that is shown at a place. @param {number[]} place */
export function shownAt(place) {
  const found = app.isChecking ? null : byteAt(overlay() === clusters ? clusters : map, place);
  return found?.picture.about.classes?.[found.value]?.name ?? "";
}

/** Whether the map on screen is made from only some of the pixels. */
export const isPreview = () => overlay() === map && (map.wish?.view.level ?? 0) > 0;

onChange(() => {
  request();
  if (isBusy()) byId("stage").ariaBusy = "true";
  if (scene.isBusy || isZooming()) byId("scene").ariaBusy = "true";
  if (!isScheduled) requestAnimationFrame(draw);
  isScheduled = true;
});

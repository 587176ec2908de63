// Which part of the scene is on screen. The page works in the scene's own columns and rows.

import { byId } from "./dom.js";
import { about, recalled, remember, update } from "./store.js";

/** @typedef {import("./store.js").Place} Place */
/** @typedef {{cells: number[], level: number}} View Cells of 2 ** level pixels, and their edges. */

const LARGEST_SCALE = 96;
const stage = byId("stage");
const [top, left, bottom, right] = about.extent;
const signs = [about.flips[1] ? -1 : 1, about.flips[0] ? -about.aspect : about.aspect];
const middle = { x: (left + right) / 2, y: (top + bottom) / 2 };

/** @param {number} value @param {number} low @param {number} high */
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** The camera that shows all of the scene, between the tools and the panel if there is room. */
function whole() {
  const [before, after] = stage.clientWidth > 800 ? [84, 266] : [8, 8];
  const across = (stage.clientWidth - before - after) / (right - left);
  const down = (stage.clientHeight - 20) / ((bottom - top) * about.aspect);
  const scale = Math.max(Math.min(LARGEST_SCALE, across, down), 1e-6);
  return { x: middle.x + (after - before) / (2 * scale * signs[0]), y: middle.y, scale };
}

/**
 * The place in the middle of the screen, and the width on screen of one pixel.
 * @type {{x: number, y: number, scale: number}}
 */
export const camera = recalled(
  "camera",
  about.startsWhole || whole().scale > 1 ? whole() : { ...middle, scale: 1 },
);

/** @type {{scale: number, anchor: Place} | null} A zoom that is under way. */
let zooming = null;
export const isZooming = () => zooming !== null;

/** @param {Place} place @returns {Place} */
export const toScreen = ([x, y]) => [
  (x - camera.x) * camera.scale * signs[0] + stage.clientWidth / 2,
  (y - camera.y) * camera.scale * signs[1] + stage.clientHeight / 2,
];

/** @param {Place} point @returns {Place} */
export const toScene = ([x, y]) => [
  (x - stage.clientWidth / 2) / (camera.scale * signs[0]) + camera.x,
  (y - stage.clientHeight / 2) / (camera.scale * signs[1]) + camera.y,
];

/** Clear a canvas, and let it be drawn on in the scene's columns and rows. @param {string} id */
export function prepared(id) {
  const canvas = /** @type {HTMLCanvasElement} */ (byId(id));
  const [width, height] = [stage.clientWidth, stage.clientHeight].map((size) =>
    Math.round(size * devicePixelRatio),
  );
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.globalAlpha = 1;
  pen.resetTransform();
  pen.clearRect(0, 0, width, height);
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.translate(...toScreen([0, 0]));
  pen.scale(camera.scale * signs[0], camera.scale * signs[1]);
  return pen;
}

/** The cells on screen. @param {number} finest The lowest level. @returns {View | null} */
export function visible(finest = 0) {
  const corners = [toScene([0, 0]), toScene([stage.clientWidth, stage.clientHeight])];
  const [xs, ys] = [0, 1].map((axis) => corners.map((corner) => corner[axis]));
  const starts = [Math.max(Math.min(...ys), top), Math.max(Math.min(...xs), left)];
  const ends = [Math.min(Math.max(...ys), bottom), Math.min(Math.max(...xs), right)];
  if (ends[0] <= starts[0] || ends[1] <= starts[1]) return null;
  const level = Math.max(Math.ceil(-Math.log2(camera.scale) - 0.1), finest);
  return viewOf([...starts, ...ends], level, about.mostCells);
}

/** @param {number} mostCells */
export const wholeView = (mostCells) =>
  viewOf(about.extent, 0, Math.min(mostCells, about.mostCells));

/** The finest view from this level on that has so few cells. @param {number[]} edges @param {number} level @param {number} mostCells @returns {View} */
function viewOf(edges, level, mostCells) {
  const cells = edges.map((edge, at) => (at < 2 ? Math.floor : Math.ceil)(edge / 2 ** level));
  const size = (cells[2] - cells[0]) * (cells[3] - cells[1]);
  return size <= mostCells ? { cells, level } : viewOf(edges, level + 1, mostCells);
}

/** @param {number} x @param {number} y @param {number} scale */
export function moveTo(x, y, scale = camera.scale) {
  Object.assign(camera, { x: clamp(x, left, right), y: clamp(y, top, bottom), scale });
  remember("camera", camera);
  update();
}

/** Move the scene by so many pixels of the screen. @param {number} across @param {number} down */
export const pan = (across, down) =>
  moveTo(...toScene([stage.clientWidth / 2 - across, stage.clientHeight / 2 - down]));

export function showWhole() {
  zooming = null;
  const { x, y, scale } = whole();
  moveTo(x, y, scale);
}

/** Put a pixel in the middle, at least this large. @param {Place} pixel @param {number} least */
export function goTo([column, row], least) {
  zooming = null;
  moveTo(column + 0.5, row + 0.5, Math.max(camera.scale, least));
}

/** @param {number} factor @param {Place} anchor The point on screen that stays in place. */
export function zoom(factor, anchor = [stage.clientWidth / 2, stage.clientHeight / 2]) {
  const least = Math.min(whole().scale / 2, 1);
  if (!zooming) requestAnimationFrame(glide);
  zooming = { scale: clamp((zooming ?? camera).scale * factor, least, LARGEST_SCALE), anchor };
  update();
}

function glide() {
  if (!zooming) return;
  const { scale, anchor } = zooming;
  const [x, y] = toScene(anchor);
  const isThere = Math.abs(Math.log(scale / camera.scale)) < 0.12;
  const next = isThere ? scale : Math.sqrt(scale * camera.scale);
  if (isThere) zooming = null;
  else requestAnimationFrame(glide);
  const share = camera.scale / next;
  moveTo(x + (camera.x - x) * share, y + (camera.y - y) * share, next);
}

new ResizeObserver(() => update()).observe(stage);

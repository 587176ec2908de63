// Fetch the pictures that the screen needs, one request at a time for each layer.

import { fetchPicture, Refusal } from "./api.js";
import { make } from "./dom.js";
import { update } from "./store.js";

/**
 * @typedef {import("./camera.js").View} View
 * @typedef {{view: View, options: object}} Wish
 * @typedef {View & {key: string, bytes: Uint8ClampedArray<ArrayBuffer>, canvas?: HTMLCanvasElement,
 *   about: {missing?: number, revision?: number, classes?: import("./store.js").LandClass[]}}} Picture
 */

const KEPT = 4;
const RETRY_MS = 2000;

export class Layer {
  /** @type {Picture[]} The last one is shown. The others fill the screen while it is moved. */
  pictures = [];
  /** @type {Wish | null} */
  wish = null;
  error = "";
  /** How many pictures of the wish have come with tiles missing. */
  attempts = 0;
  #isLoading = false;
  #failed = "";

  /** @param {string} name */
  constructor(name) {
    this.name = name;
  }

  get isBusy() {
    return (
      this.wish !== null && !this.#kept(this.wish) && this.#failed !== JSON.stringify(this.wish)
    );
  }

  /** @param {View | null} view @param {object} options @param {boolean} mayLoad */
  want(view, options, mayLoad) {
    this.wish = view && { view, options };
    if (!view) this.error = "";
    const kept = this.wish && this.#kept(this.wish);
    if (kept) this.pictures = [...this.pictures.filter((item) => item !== kept), kept];
    if (mayLoad && !this.#isLoading && this.isBusy) this.#load();
  }

  /** The picture that fulfils the wish, if there is one. @param {Wish} wish */
  #kept({ view, options }) {
    const key = JSON.stringify(options);
    return [...this.pictures]
      .reverse()
      .find(
        (item) =>
          item.key === key &&
          item.level === view.level &&
          !item.about.missing &&
          item.cells.every((edge, at) =>
            at < 2 ? edge <= view.cells[at] : edge >= view.cells[at],
          ),
      );
  }

  async #load() {
    const { view, options } = /** @type {Wish} */ (this.wish);
    const [asked, key] = [JSON.stringify(this.wish), JSON.stringify(options)];
    // A slow source gets more time with each attempt, so that every picture is complete in the end.
    const seconds = Math.min(0.45 * 1.3 ** this.attempts, 10);
    this.#isLoading = true;
    try {
      const fetched = await fetchPicture(this.name, { ...view, ...options, seconds });
      const alike = this.pictures.filter((item) => item.key === key && !item.about.missing);
      this.pictures = [...alike.slice(1 - KEPT), { ...view, key, ...fetched }];
      this.attempts =
        fetched.about.missing && asked === JSON.stringify(this.wish) ? this.attempts + 1 : 0;
      this.error = "";
    } catch (error) {
      [this.error, this.#failed] = [/** @type {Error} */ (error).message, asked];
      if (error instanceof Refusal) this.pictures = [];
      setTimeout(() => {
        this.#failed = "";
        update();
      }, RETRY_MS);
    }
    this.#isLoading = false;
    update();
  }
}

/**
 * The picture as a canvas. Without a palette, its bytes are red, green, blue and alpha.
 * @param {Picture} picture
 * @param {((picture: Picture) => Uint32Array) | null} paletteOf
 */
export function canvasOf(picture, paletteOf) {
  if (picture.canvas) return picture.canvas;
  const [top, left, bottom, right] = picture.cells;
  let { bytes } = picture;
  if (paletteOf) {
    const [palette, colours] = [paletteOf(picture), new Uint32Array(bytes.length)];
    for (let at = 0; at < colours.length; at++) colours[at] = palette[bytes[at]];
    bytes = new Uint8ClampedArray(colours.buffer);
  }
  picture.canvas = make("canvas", { width: right - left, height: bottom - top });
  picture.canvas.getContext("2d")?.putImageData(new ImageData(bytes, right - left), 0, 0);
  return picture.canvas;
}

/** The byte of a pixel in the newest picture that has it. @param {Layer} layer @param {number[]} place */
export function byteAt(layer, place) {
  for (const picture of [...layer.pictures].reverse()) {
    const [top, left, bottom, right] = picture.cells;
    const [column, row] = place.map((value) => Math.floor(value / 2 ** picture.level));
    if (row >= top && row < bottom && column >= left && column < right) {
      return { picture, value: picture.bytes[(row - top) * (right - left) + column - left] };
    }
  }
  return null;
}

// All that the page knows. A change goes through `update`, and each panel then shows it.

import { ask } from "./api.js";

/**
 * @typedef {[number, number]} Place A column and a row of the scene, or an x and a y on screen.
 * @typedef {{code: number, name: string, colour: string}} LandClass
 * @typedef {{header: string[], rows: string[][], warnings: string[], command: string,
 *   file: string, title: string, headline: string, note: string}} Outcome
 *
 * @typedef {object} About The scene. See `Viewing.about`.
 * @property {string} name
 * @property {[number, number, number, number]} extent Its top, left, bottom and right.
 * @property {boolean} startsWhole
 * @property {[boolean, boolean]} flips Whether to reverse its rows, and its columns.
 * @property {number} aspect A pixel's height over its width.
 * @property {number | null} metres A pixel's width.
 * @property {{position: number, name: string}[]} bands
 * @property {string[]} dates
 * @property {{name: string, bands: number[]}[]} presets
 * @property {number} unmaskedDates How many of several scenes have no cloud mask.
 * @property {boolean} hasBackground
 * @property {number} mostCells
 *
 * @typedef {object} State The labels and the jobs. See `Session.state`.
 * @property {number} serial
 * @property {number} revision
 * @property {string} file
 * @property {(LandClass & {pixels: number, places: number})[]} classes
 * @property {boolean} canUndo
 * @property {boolean} canRedo
 * @property {boolean} hasOverview Whether all of the scene has been read.
 * @property {boolean} isSmoothed
 * @property {{name: string, done: number, step: string} | null} job
 * @property {string} jobError
 * @property {Outcome | null} map
 * @property {[number, number | null] | null} mappedFrom
 * @property {string | null} points
 * @property {string | null} pointsMap The map that the points were drawn from.
 * @property {boolean} startsWithCheck
 * @property {Outcome | null} assessment
 *
 * @typedef {object} Review The held-out test. See `Session.review`.
 * @property {number} revision
 * @property {number | null} accuracy
 * @property {Record<number, number | null>} found The producer's accuracy, by class code.
 * @property {Record<number, number | null>} right The user's accuracy.
 * @property {number} suspectCount
 * @property {{place: Place, labelled: string, mapped: string}[]} suspects
 *
 * @typedef {{kind: string, id?: string, code?: number | null, path?: Place[], width?: number,
 *   revision?: number, [more: string]: unknown}} Edit
 */

/** @type {About} */
export const about = await ask("about");

/** What a reload of this tab should keep. @param {string} name @param {any} otherwise */
export function recalled(name, otherwise) {
  try {
    return JSON.parse(sessionStorage.getItem(location.pathname + name) ?? "null") ?? otherwise;
  } catch {
    return otherwise; // A browser can deny storage to a page inside a notebook.
  }
}

/** @param {string} name @param {unknown} value */
export function remember(name, value) {
  try {
    sessionStorage.setItem(location.pathname + name, JSON.stringify(value));
  } catch {
    // The page works without it.
  }
}

export const app = {
  /** @type {State | null} */ state: null,
  /** @type {Review | null} */ review: null,
  /** @type {number | null} The class that the tools paint. */ code: null,
  tool: "look",
  width: 5,
  tolerance: 0.5,
  clusters: 12,
  /** @type {number} */ threshold: recalled("threshold", 0.5),
  bands: about.presets[0].bands,
  date: 0,
  isLocal: false,
  showsBackground: false,
  showsLabels: true,
  showsMap: true,
  showsDoubt: false,
  opacity: 0.55,
  /** @type {Edit[]} Those that are not saved yet. */ unsaved: recalled("unsaved", []),
  /** @type {Edit[]} Those that are saved, but not yet in the picture of the labels. */ unshown: [],
  whyUnsaved: "",
  /** Why the labels cannot be reached. */ whyLost: "",
  /** Why a picture cannot be drawn. */ whyBlank: "",
  alert: "",
  /** It stands in for the usual hint until the next edit. */ advice: "",
  /** @type {Place | null} The pixel that is marked and described. */ marked: null,
  isDrawing: false,
  isChecking: false,
  isClosed: false,
};

/** @type {(() => void)[]} */
const listeners = [];

/** @param {() => void} listener */
export const onChange = (listener) => listeners.push(listener);

/** @param {Partial<typeof app>} changes */
export function update(changes = {}) {
  Object.assign(app, changes);
  for (const listener of listeners) listener();
}

/** Take a state from rselm, unless a later one has overtaken it. @param {State} state */
export function accept(state) {
  if (app.state && state.serial < app.state.serial) return;
  const isKnown = state.classes.some((item) => item.code === app.code);
  update({ state, whyLost: "", code: isKnown ? app.code : (state.classes[0]?.code ?? null) });
}

export const classes = () => app.state?.classes ?? [];
export const labelledClasses = () => classes().filter((item) => item.pixels);
export const chosenClass = () => classes().find((item) => item.code === app.code);
export const threshold = () => (labelledClasses().length === 1 ? app.threshold : null);

let alertTimer = 0;

/** Show what went wrong for a few seconds. @param {unknown} error */
export function complain(error) {
  clearTimeout(alertTimer);
  alertTimer = setTimeout(() => update({ alert: "" }), 6000);
  update({ alert: error instanceof Error ? error.message : String(error) });
}

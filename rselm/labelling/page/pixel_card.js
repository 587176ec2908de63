// Describe the marked pixel: its class, its values or its course in time, and where it is.

import { ask } from "./api.js";
import { byId, fill, make, setText } from "./dom.js";
import { about, app, complain, labelledClasses, onChange, threshold, update } from "./store.js";

/**
 * @typedef {object} Pixel See `Viewing.pixel`.
 * @property {string} status
 * @property {string | null} mapped
 * @property {number[]} coordinates
 * @property {string | null} crs
 * @property {number[] | null} degrees
 * @property {{name: string, values: number[]}[]} bands
 */

const [LEFT, RIGHT, TOP, BOTTOM] = [44, 215, 8, 78];
const bandList = /** @type {HTMLSelectElement} */ (byId("pixel-band"));
/** @type {Pixel | null} */
let pixel = null;
let askedFor = "";

/** @param {number} value */
const rounded = (value) =>
  String(Math.abs(value) >= 1000 ? Math.round(value) : Number(value.toPrecision(3)));

/** @param {string} tag @param {Record<string, number | string>} attributes */
function shape(tag, attributes, text = "") {
  const element = document.createElementNS(byId("pixel-chart").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.textContent = text;
  return element;
}

/** One band's course over the dates, or else the spectrum. @param {Pixel["bands"]} bands */
function chart(bands) {
  const { dates } = about;
  const values = dates.length
    ? bands[bandList.selectedIndex].values
    : bands.map((band) => band.values[0]);
  const places = dates.length ? dates.map((day) => Date.parse(day)) : values.map((_, at) => at);
  const names = dates.length ? dates : bands.map((band) => band.name.slice(0, 14));
  const [low, high, last] = [Math.min(...values), Math.max(...values), values.length - 1];
  const points = values.map((value, at) => [
    LEFT + ((RIGHT - LEFT) * (places[at] - places[0])) / (places[last] - places[0] || 1),
    BOTTOM - ((BOTTOM - TOP) * (value - low)) / (high - low || 1),
  ]);
  const [cx, cy] = points[app.date];
  return [
    shape("polyline", { points: points.join(" ") }),
    shape("circle", { cx, cy, r: dates.length ? 3 : 0 }),
    shape("text", { x: 0, y: TOP + 3 }, rounded(high)),
    shape("text", { x: 0, y: BOTTOM + 3 }, rounded(low)),
    shape("text", { x: LEFT, y: 93 }, names[0]),
    shape("text", { x: RIGHT, y: 93, "text-anchor": "end" }, names[last]),
  ];
}

/** @param {Pixel} pixel */
function show({ status, mapped, coordinates, crs, degrees, bands }) {
  const title = mapped && !app.isChecking ? `Mapped as ${mapped}` : "This pixel";
  setText("pixel-class", status ? `Not used: ${status}` : title);
  bandList.hidden = !about.dates.length || !bands.length;
  byId("pixel-chart").toggleAttribute("hidden", !bands.length);
  const data = [bands, app.date, bandList.selectedIndex];
  fill("pixel-chart", data, () => (bands.length ? chart(bands) : []));
  fill("pixel-values", data, () =>
    bands.flatMap(({ name, values }) => [
      make("dt", {}, name),
      make("dd", {}, rounded(values[app.date] ?? values[0])),
    ]),
  );
  const [longitude, latitude] = (degrees ?? []).map((value) => value.toFixed(6));
  const own = `${coordinates.map((value) => Number(value.toPrecision(9))).join(", ")} (${crs ?? "no CRS"})`;
  setText("pixel-place", degrees ? `${own}; latitude ${latitude}, longitude ${longitude}` : own);
  byId("pixel-links").hidden = !degrees;
  // These are only links. Nothing is sent anywhere until one is clicked.
  const google = `https://www.google.com/maps?t=k&q=${latitude},${longitude}`;
  byId("google").setAttribute("href", google);
  byId("osm").setAttribute(
    "href",
    `https://www.openstreetmap.org/?mlat=${latitude}&mlon=${longitude}&zoom=16`,
  );
}

async function fetchPixel() {
  const [asked, question] = [askedFor, { place: app.marked, threshold: threshold() }];
  const hasMap = labelledClasses().length && !app.isChecking;
  const [found, mapped] = await Promise.all([
    ask("pixel", question),
    hasMap ? ask("mapped", question).catch(() => null) : null,
  ]);
  if (asked !== askedFor) return;
  pixel = { ...found, mapped };
  if (!bandList.length && found.bands.length) {
    const dated = /** @type {Pixel} */ (found).bands.filter((band) => band.values.length > 1);
    bandList.append(...dated.map((band) => new Option(band.name)));
    const telling = [/ndvi/i, /nir/i].map((name) =>
      dated.findIndex((band) => name.test(band.name)),
    );
    bandList.selectedIndex = telling.find((at) => at >= 0) ?? 0;
  }
  update();
}

byId("pixel-close").onclick = () => update({ marked: null });
bandList.onchange = () => update();

onChange(() => {
  const wanted = JSON.stringify([app.marked, app.state?.revision, threshold(), app.isChecking]);
  if (!app.marked) [pixel, askedFor] = [null, ""];
  else if (wanted !== askedFor) {
    askedFor = wanted;
    fetchPixel().catch(complain);
  }
  byId("pixel").hidden = !pixel;
  byId("pixel-close").hidden = app.isChecking;
  if (pixel) show(pixel);
});

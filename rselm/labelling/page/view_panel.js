// The controls for what is shown: colours, dates, layers and zoom.

import { camera, showWhole, zoom } from "./camera.js";
import { byId, control, counted, setText } from "./dom.js";
import { about, app, onChange, update } from "./store.js";

const SWITCHES = /** @type {const} */ ({
  local: "isLocal",
  background: "showsBackground",
  "show-labels": "showsLabels",
  "show-map": "showsMap",
  "show-doubt": "showsDoubt",
});
const preset = /** @type {HTMLSelectElement} */ (byId("preset"));
const bandLists = [...byId("bands").querySelectorAll("select")];

export function nextColours() {
  preset.selectedIndex = (preset.selectedIndex + 1) % about.presets.length;
  chooseColours();
}

/** @param {number} steps */
export function stepDate(steps) {
  if (about.dates.length)
    update({ date: (app.date + steps + about.dates.length) % about.dates.length });
}

function chooseColours() {
  const chosen = about.presets[preset.selectedIndex];
  byId("bands").hidden = Boolean(chosen);
  for (const [at, position] of chosen?.bands.entries() ?? [])
    bandLists[at].value = String(position);
  update({
    bands: chosen?.bands ?? bandLists.map((list) => Number(list.value)),
    showsBackground: false,
  });
}

function showScaleBar() {
  const perDot = (about.metres ?? 1) / camera.scale;
  const power = 10 ** Math.floor(Math.log10(140 * perDot));
  const length = power * ([5, 2].find((factor) => factor * power <= 140 * perDot) ?? 1);
  const [size, unit] = about.metres && length >= 1000 ? [length / 1000, "km"] : [length, "m"];
  setText("scale-bar", `${Number(size.toPrecision(1))} ${about.metres ? unit : "pixels"}`);
  byId("scale-bar").style.width = `${length / perDot}px`;
}

preset.append(
  ...[...about.presets, { name: "Choose the bands…" }].map(({ name }) => new Option(name)),
);
for (const [at, list] of bandLists.entries()) {
  list.append(...about.bands.map(({ name, position }) => new Option(name, String(position))));
  list.value = String(app.bands[at] ?? 0);
  list.onchange = chooseColours;
}
preset.onchange = chooseColours;
for (const [id, key] of Object.entries(SWITCHES)) {
  // The doubt takes the map's place, so flipping the map must put the doubt away.
  const others = key === "showsMap" ? { showsDoubt: false } : {};
  control(id).onchange = () => update({ ...others, [key]: control(id).checked });
}
byId("unmasked").hidden = !about.unmaskedDates;
setText(
  "unmasked",
  `Clouds are not masked in ${counted(about.unmaskedDates, "scene")}. If one is cloudy, start again without it, or with --clouds.`,
);
byId("dates").hidden = !about.dates.length;
control("date").max = String(about.dates.length - 1);
control("date").oninput = () => update({ date: control("date").valueAsNumber });
control("opacity").oninput = () => update({ opacity: control("opacity").valueAsNumber });
byId("background-row").hidden = control("background").disabled = !about.hasBackground;
byId("zoom-in").onclick = () => zoom(2);
byId("zoom-out").onclick = () => zoom(0.5);
byId("zoom-whole").onclick = showWhole;

onChange(() => {
  for (const [id, key] of Object.entries(SWITCHES)) control(id).checked = app[key];
  if (app.showsDoubt) control("show-map").checked = false;
  control("date").valueAsNumber = app.date;
  control("opacity").valueAsNumber = app.opacity;
  setText("date-text", about.dates[app.date] ?? "");
  setText("map-name", app.tool === "cluster" ? "Clusters" : "Map");
  showScaleBar();
});

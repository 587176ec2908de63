// The list of classes, and the dialog that renames, recolours, merges and deletes one.

import { byId, control, counted, dialog, fill, make, percent, swatch } from "./dom.js";
import { save } from "./saving.js";
import { app, classes, onChange, update } from "./store.js";
import { chooseTool } from "./tools.js";

export const CLASS_KEYS = "1234567890";
// A class needs this many separate places, and this share of its held-out pixels mapped as it.
const ENOUGH_PLACES = 3;
const WELL_FOUND = 0.7;
const USUAL = ["water", "forest", "grass", "crops", "built-up", "bare soil"];

/** @typedef {ReturnType<typeof classes>[number]} Counted */

/** What a class lacks, in a few words. It is empty if the class has enough. @param {Counted} item */
export function lackOf(item) {
  const found = app.review?.found[item.code] ?? 1;
  if (!item.places) return "Not labelled yet";
  if (item.places < ENOUGH_PLACES)
    return `Needs ${counted(ENOUGH_PLACES - item.places, "more place")}`;
  if (found < WELL_FOUND) return `Needs more: ${percent(found)} recognised`;
  return (app.review?.right[item.code] ?? 1) < 0.5 ? "Others are mistaken for it" : "";
}

/** @param {number} code */
export function chooseClass(code) {
  update({ code });
  if (["look", "eraser"].includes(app.tool)) chooseTool("brush");
}

/** @param {string} name */
async function add(name) {
  if (!(await save({ kind: "add", name }))) return;
  if (control("new-class").value === name) control("new-class").value = "";
  chooseClass(Math.max(...classes().map((item) => item.code)));
}

/** @param {Counted} item */
function openDialog(item) {
  const others = classes().filter(({ code }) => code !== item.code);
  /** @param {object} edit @param {string} kind */
  const finish = (kind, edit) => {
    save({ kind, code: item.code, ...edit });
    dialog("class-dialog").close();
  };
  control("class-name").value = item.name;
  control("class-colour").value = item.colour;
  byId("heir").replaceChildren(...others.map(({ name, code }) => new Option(name, String(code))));
  byId("merge-row").hidden = !others.length;
  byId("class-form").onsubmit = (event) => {
    event.preventDefault();
    finish("change", { name: control("class-name").value, colour: control("class-colour").value });
  };
  byId("merge").onclick = () => finish("remove", { heir: Number(control("heir").value) });
  byId("remove").onclick = () => finish("remove", { heir: null });
  dialog("class-dialog").showModal();
  control("class-name").focus();
  control("class-name").select();
}

/** @param {Counted} item @param {number} at */
function row(item, at) {
  const lack = lackOf(item);
  const size = `${counted(item.places, "place")}, ${counted(item.pixels, "pixel")}`;
  const choose = make(
    "button",
    { className: "choose", title: size, onclick: () => chooseClass(item.code) },
    make("kbd", {}, CLASS_KEYS[at] ?? "·"),
    swatch(item.colour),
    make("div", {}, item.name, make("small", { className: lack && "caution" }, lack || size)),
  );
  const title = "Rename, recolour, merge or delete";
  const change = make(
    "button",
    { title, ariaLabel: `Change ${item.name}`, onclick: () => openDialog(item) },
    "⋯",
  );
  return make("li", { className: item.code === app.code ? "chosen" : "" }, choose, change);
}

byId("add-class").onsubmit = (event) => {
  event.preventDefault();
  if (control("new-class").value.trim()) add(control("new-class").value);
  /** @type {HTMLElement} */ (document.activeElement).blur();
};

onChange(() => {
  fill("classes", [classes(), classes().map(lackOf), app.code], () => classes().map(row));
  const names = classes().map((item) => item.name.toLowerCase());
  const offered =
    app.state && names.length < 5 ? USUAL.filter((name) => !names.includes(name)) : [];
  fill("usual-classes", offered, () =>
    offered.map((name) => make("button", { onclick: () => add(name) }, `+ ${name}`)),
  );
});

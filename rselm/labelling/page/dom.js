// Find and make elements. Text is only ever set as text, so a class's name can hold anything.

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** A field or a button. @param {string} id */
export const control = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** @param {string} id */
export const dialog = (id) => /** @type {HTMLDialogElement} */ (byId(id));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** @param {string} colour */
export function swatch(colour) {
  const element = make("span", { className: "swatch" });
  element.style.background = colour;
  return element;
}

/** Leave an unchanged text alone, so that it stays selected. @param {string} id @param {string} text */
export function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

/** @type {Map<string, string>} */
const filledFrom = new Map();

/**
 * Fill an element anew, but only if its data changed. A click on a replaced button would be lost.
 * @param {string} id
 * @param {unknown} data
 * @param {() => Node[]} children
 */
export function fill(id, data, children) {
  const text = JSON.stringify(data);
  if (filledFrom.get(id) !== text) byId(id).replaceChildren(...children());
  filledFrom.set(id, text);
}

/** @param {number} count @param {string} noun */
export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} share */
export const percent = (share) => `${Math.floor(100 * share)}%`;

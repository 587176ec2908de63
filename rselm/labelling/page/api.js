// Requests to rselm. Their addresses are relative, so they carry the page's secret.

/** rselm understood the request and said no. Sending it again would not help. */
export class Refusal extends Error {}

/** @param {string} path @param {object} body */
async function post(path, body) {
  const response = await fetch(path, { method: "POST", body: JSON.stringify(body) }).catch(() => {
    throw new Error("rselm label is not running. Look at the window in which you started it.");
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  const text = answer.error ?? `rselm answered with the error ${response.status}.`;
  throw [400, 409, 413].includes(response.status) ? new Refusal(text) : new Error(text);
}

/** @param {string} name @param {object} question @returns {Promise<any>} */
export const ask = async (name, question = {}) => (await post(`ask/${name}`, question)).json();

/** @param {object} edit @returns {Promise<import("./store.js").State>} */
export const send = async (edit) => (await post("edit", edit)).json();

/** An array of bytes, and what explains it. @param {string} name @param {object} asked */
export async function fetchPicture(name, asked) {
  const buffer = await (await post(`picture/${name}`, asked)).arrayBuffer();
  const length = new DataView(buffer).getUint32(0, true);
  const about = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)));
  return { about, bytes: new Uint8ClampedArray(buffer, 4 + length) };
}

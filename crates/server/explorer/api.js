// Calls to the service, and the key that they carry.

import { byId, problem } from "./dom.js";

// Relative to this file, so that the service may stand under a path prefix.
const ROOT = new URL("../", import.meta.url);
const KEY_ITEM = `standin-key ${ROOT.pathname}`;

let openQuestion = null;

export const storedKey = () => sessionStorage.getItem(KEY_ITEM);

/** Resolves to whether a key was given. Requests that are refused together share one question. */
export function askForKey(complaint) {
  openQuestion ??= new Promise((resolve) => {
    const dialog = byId("key-dialog");
    byId("change-key").hidden = false;
    byId("key-problem").replaceChildren(complaint ? problem(complaint) : "");
    dialog.returnValue = "";
    dialog.onclose = () => {
      const given = dialog.returnValue === "use";
      if (given) sessionStorage.setItem(KEY_ITEM, byId("key").value.trim());
      byId("key").value = "";
      openQuestion = null;
      resolve(given);
    };
    dialog.showModal();
  });
  return openQuestion;
}

async function call(path, options = {}) {
  const key = storedKey();
  const headers = { ...options.headers, ...(key && { authorization: `Bearer ${key}` }) };
  const response = await fetch(new URL(path, ROOT), { ...options, headers, cache: "no-store" }).catch(() => {
    throw new Error("The service cannot be reached.");
  });
  if (response.status === 401 && (key !== storedKey() || (await askForKey(key && "That key was refused.")))) {
    return call(path, options);
  }
  const reply = await response.json().catch(() => null);
  if (response.ok && reply) return reply;
  throw new Error(reply?.error?.message ?? `The answer is not Standin's (HTTP ${response.status}).`);
}

/** A read that gives the chosen store's prices and stock. */
function inStore(path, params) {
  const query = new URLSearchParams(params);
  if (byId("store").value) query.set("store_id", byId("store").value);
  return call(`${path}?${query}`);
}

export const getStores = async () => (await call("stores")).stores;
export const getModels = async () => (await call("models")).models;
export const getRules = async () => (await call("rules")).rules;
export const searchProducts = async (q) => (await inStore("products", { q })).products;
export const getSubstitutes = (id, filters) => inStore(`substitutes/${encodeURIComponent(id)}`, filters);
export const getNextOrder = (id, filters) => inStore(`recommendations/${encodeURIComponent(id)}`, filters);

/** A group of variants, or a deleted product, has nothing but its id. */
export const getProduct = async (id) =>
  (await searchProducts(id)).find((product) => product.product_id === id) ?? { product_id: id };

export const postRule = (rule) =>
  call("rules", { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify([rule]) });

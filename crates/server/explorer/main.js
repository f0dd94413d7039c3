// Shows the view that the address names, and keeps the store and key controls that the views share.

import { askForKey, getStores, storedKey } from "./api.js";
import { byId, html, panel } from "./dom.js";
import { showModels } from "./models.js";
import { showShopper } from "./shopper.js";
import { showSubstitutes } from "./substitutes.js";

const VIEWS = { substitutes: showSubstitutes, shopper: showShopper, models: showModels };

function showView() {
  const [asked, query = ""] = location.hash.slice(1).split("?");
  const current = Object.hasOwn(VIEWS, asked) ? asked : "substitutes";
  for (const name of Object.keys(VIEWS)) {
    const link = document.querySelector(`nav a[href^="#${name}"]`);
    byId(`${name}-view`).hidden = name !== current;
    link.ariaCurrent = name === current ? "page" : null;
    // So that coming back to a view finds it as it was left.
    if (name === current) link.setAttribute("href", query ? `#${name}?${query}` : `#${name}`);
  }
  VIEWS[current](new URLSearchParams(query));
}

const loadStores = panel("page-problem", async () => {
  const select = byId("store");
  const options = (await getStores()).map((id) => html("option", { value: id, selected: id === select.value }, id));
  select.replaceChildren(select.options[0], ...options);
});

function showAll() {
  loadStores();
  showView();
}

addEventListener("hashchange", showView);
byId("store").addEventListener("change", showView);
byId("change-key").hidden = !storedKey();
byId("change-key").addEventListener("click", async () => {
  if (await askForKey()) showAll();
});
showAll();

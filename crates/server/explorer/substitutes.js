// The substitutes view: find a product, see what stands in for it, and pin or block a pair.

import { getProduct, getRules, getSubstitutes, postRule, searchProducts } from "./api.js";
import {
  afterTyping, announce, badge, byId, capitalized, formParams, gauge, html, inWords, linkTo, note, panel, priceOf,
  problem, productName, table, titleOf,
} from "./dom.js";

const SEARCH_LIMIT = 30;
const RULE_RESULTS = { pin: "Pinned", block: "Blocked", none: "Removed the rule for" };

let productId = null;

export function showSubstitutes(params) {
  const previous = productId;
  productId = params.get("product") || null;
  byId("no-product").hidden = productId !== null;
  byId("product-detail").hidden = productId === null;
  byId("rule-problem").replaceChildren();
  loadSearch();
  if (productId === null) return;
  if (productId !== previous) {
    // The last product's buttons must not stay, as they would now write rules for this one.
    for (const id of ["product", "substitutes", "rules"]) byId(id).replaceChildren();
  }
  loadRules();
  Promise.all([loadProduct(), loadSubstitutes()]).then(() => {
    if (productId !== previous && !document.activeElement.matches("input, textarea, select")) {
      byId("product").focus({ preventScroll: true });
      byId("product").scrollIntoView({ block: "nearest" });
    }
  });
}

const stockBadge = (available) => (available ? badge("In stock", "good") : badge("Unavailable", "bad"));

const loadSearch = panel("search-results", async () => {
  const products = await searchProducts(byId("search").value.trim());
  if (products.length === 0) return note("No product matches.");
  const entry = (product) =>
    html(
      "a",
      { href: linkTo(product), "aria-current": product.product_id === productId && "true" },
      html("span", {}, titleOf(product)),
      html("span", { class: "facts" }, html("span", { class: "id" }, product.product_id), priceOf(product)),
      !product.available && stockBadge(false),
    );
  return [
    html("ul", {}, products.map((product) => html("li", {}, entry(product)))),
    products.length >= SEARCH_LIMIT && note("Type more to narrow the list."),
  ];
});

const loadProduct = panel("product", async () => {
  const product = await getProduct(productId);
  return [
    html("h2", {}, titleOf(product)),
    html(
      "p",
      { class: "facts" },
      html("span", { class: "id" }, product.product_id),
      priceOf(product),
      "available" in product && stockBadge(product.available),
      (product.needs ?? []).map((need) => badge(need)),
    ),
  ];
});

/** Says why an entry is not confident, or what a pin breaks. */
function confidence({ confident, breaks = [], warnings = [] }) {
  const remarks = [...breaks.map((need) => `breaks ${need}`), ...warnings.map((warning) => warning.replace(":", " "))];
  return html(
    "span",
    { class: "name" },
    confident ? badge("Confident", "accent") : badge("Ask first"),
    remarks.map((remark) => html("small", {}, inWords(remark))),
  );
}

const COLUMNS = [
  { heading: "Substitute", cell: productName },
  { heading: "Score", cell: (entry) => gauge(entry.score, entry.score.toFixed(2)) },
  { heading: "Reason", cell: (entry) => capitalized(inWords(entry.reason)) },
  { heading: "Confidence", cell: confidence },
  { heading: "Price", style: "number", cell: (entry) => priceOf(entry) ?? "–" },
  { heading: "Quantity", style: "number", cell: (entry) => entry.quantity ?? "–" },
  // The service never offers what is out of stock.
  { heading: "Stock", cell: () => stockBadge(true) },
  {
    heading: "Rule",
    style: "actions",
    cell: (entry) => [
      entry.reason === "pinned" ? ruleButton("Unpin", entry, "none") : ruleButton("Pin", entry, "pin"),
      ruleButton("Block", entry, "block"),
    ],
  },
];

const loadSubstitutes = panel("substitutes", async () => {
  const filters = formParams(byId("filters"));
  byId("filter-count").textContent = filters.size;
  byId("filter-count").hidden = filters.size === 0;
  const { model, substitutes } = await getSubstitutes(productId, filters);
  if (substitutes.length === 0) return html("p", { class: "empty" }, "Nothing in stock passes these filters.");
  return [
    table("listing", COLUMNS, substitutes),
    note(`From model ${model}. Confident means good enough to offer unseen. Quantity is how many packs to pick.`),
  ];
});

const loadRules = panel("rules", async () => {
  const rules = (await getRules()).filter((rule) => rule.product_id === productId);
  const entry = async ({ substitute_id, rule }) => {
    const product = await getProduct(substitute_id);
    const state = badge(RULE_RESULTS[rule], rule === "pin" ? "accent" : "bad");
    // The service takes a rule for any id, so a typing mistake would pass unnoticed.
    const warning = !("available" in product) && badge("No such product");
    return html("li", {}, state, productName(product), warning, ruleButton("Undo", product, "none"));
  };
  return rules.length > 0 && html("ul", {}, await Promise.all(rules.map(entry)));
});

function ruleButton(label, product, rule) {
  const onclick = async ({ currentTarget: button, detail: clicks }) => {
    // The second click of a double click would land on whichever product has moved into this place.
    if (clicks > 1) return;
    const list = button.closest("#substitutes, #rules");
    const position = [...list.querySelectorAll("button")].indexOf(button);
    if (!(await setRule(product, rule))) return;
    // Redrawing removed the focused button, which would send a keyboard user back to the top.
    (list.querySelectorAll("button")[position] ?? byId("rules-heading")).focus({ preventScroll: true });
  };
  return html("button", { type: "button", "aria-label": `${label} ${titleOf(product)}`, onclick }, label);
}

/** Resolves to whether the rule was stored. */
async function setRule(substitute, rule) {
  const failure = byId("rule-problem");
  failure.replaceChildren();
  try {
    await postRule({ product_id: productId, substitute_id: substitute.product_id, rule });
  } catch (error) {
    failure.replaceChildren(problem(error.message));
    failure.scrollIntoView({ block: "nearest" });
    return false;
  }
  await Promise.all([loadSubstitutes(), loadRules()]);
  announce(`${RULE_RESULTS[rule]} ${titleOf(substitute)}.`);
  return true;
}

byId("search").addEventListener("input", afterTyping(loadSearch));
byId("search-form").addEventListener("submit", async (event) => {
  event.preventDefault();
  await loadSearch();
  const first = byId("search-results").querySelector("a");
  first?.focus();
  first?.click();
});

for (const type of ["input", "reset"]) byId("filters").addEventListener(type, afterTyping(loadSubstitutes));

byId("rule-form").addEventListener("submit", async (event) => {
  event.preventDefault();
  const substitute = { product_id: event.target.elements.substitute_id.value.trim() };
  if (await setRule(substitute, event.submitter.value)) event.target.reset();
});

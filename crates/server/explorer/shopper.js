// The shopper view: what is likeliest to be in one person's next order.

import { getNextOrder } from "./api.js";
import { badge, byId, formParams, gauge, html, note, panel, priceOf, productName, table } from "./dom.js";

const form = byId("shopper-form");

const percent = (share) => share.toLocaleString("en", { style: "percent", maximumSignificantDigits: 2 });

const COLUMNS = [
  { heading: "Product", cell: productName },
  { heading: "Chance", cell: (entry) => gauge(entry.probability, percent(entry.probability)) },
  { heading: "History", cell: (entry) => (entry.bought_before ? badge("Bought before") : badge("New", "accent")) },
  { heading: "Price", style: "number", cell: (entry) => priceOf(entry) ?? "–" },
];

// The shopper's id stays out of the address, and so out of the browser's history.
export const showShopper = panel("next-order", async () => {
  const filters = formParams(form);
  const userId = filters.get("user_id");
  if (!userId) return null;
  filters.delete("user_id");
  const { model, known_user, products } = await getNextOrder(userId, filters);
  return [
    !known_user && html("p", { class: "notice" }, `${userId} has no purchases, so these are a new shopper's chances.`),
    products.length > 0 ? table("listing", COLUMNS, products) : html("p", { class: "empty" }, "No product qualifies."),
    note(`From model ${model}.`),
  ];
});

form.elements.new_only.addEventListener("change", showShopper);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  showShopper();
});

// Building blocks of the views. Strings only ever become text nodes, so no title or id is read as markup.

export const byId = (id) => document.getElementById(id);

const present = (children) => [children].flat(Infinity).filter((child) => child || child === 0);

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.replace(/^on/, ""), value);
    else if (value != null && value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...present(children));
  return node;
}

export const html = (tag, attributes, ...children) => build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const badge = (text, tone = "") => html("span", { class: `badge ${tone}` }, text);
export const note = (text) => html("p", { class: "note" }, text);
export const problem = (message) => html("p", { class: "error", role: "alert" }, message);

export function announce(text) {
  byId("announcement").textContent = text;
}

export const inWords = (name) => name.replaceAll("_", " ");
export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const titleOf = (product) => product.title ?? product.product_id;
export const priceOf = (product) => product.price?.toLocaleString("en", { minimumFractionDigits: 2 });
export const linkTo = (product) => `#substitutes?${new URLSearchParams({ product: product.product_id })}`;

export const productName = (product) =>
  html(
    "div",
    { class: "name" },
    html("a", { href: linkTo(product) }, titleOf(product)),
    product.title && html("span", { class: "id" }, product.product_id),
  );

/** A value from 0 to 1, as a bar beside its text. */
export const gauge = (value, text) =>
  html("span", { class: "gauge" }, html("meter", { value, "aria-hidden": "true" }), text);

/** Each column has a `heading`, a `cell` that draws a row, and perhaps a `style` class. The first one names the row. */
export function table(style, columns, rows) {
  const heading = (column) => html("th", { scope: "col", class: column.style }, column.heading);
  const cell = (row) => (column, position) =>
    position === 0
      ? html("th", { scope: "row" }, column.cell(row))
      : html("td", { class: column.style, "data-heading": column.heading }, column.cell(row));
  return html(
    "table",
    { class: style },
    html("thead", {}, html("tr", {}, columns.map(heading))),
    html("tbody", {}, rows.map((row) => html("tr", {}, columns.map(cell(row))))),
  );
}

/** Returns a function that fills an element with what `draw` makes, or with its error. A late answer is dropped. */
export function panel(id, draw) {
  const element = byId(id);
  let latest = 0;
  return async () => {
    const turn = ++latest;
    element.ariaBusy = "true";
    const content = await draw().catch((error) => problem(error.message));
    if (turn !== latest) return;
    element.replaceChildren(...present(content));
    element.ariaBusy = "false";
  };
}

/** A form's filled fields as query parameters. Each line of a text area is one value. */
export function formParams(form) {
  const pairs = [...new FormData(form)].flatMap(([name, text]) => text.split("\n").map((line) => [name, line.trim()]));
  return new URLSearchParams(pairs.filter(([, value]) => value));
}

export function afterTyping(action) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, 200);
  };
}

// The models view: each stored version's training report.

import { getModels } from "./api.js";
import { badge, capitalized, html, inWords, note, panel, table } from "./dom.js";
import { calibrationPlot, lossPlot } from "./plots.js";

const TASKS = { substitutes: "Substitutes", links: "Next order (links)" };

/** A figure that is not listed here is shown under its own name. */
const FIGURES = {
  "warm_ndcg@5": ["NDCG@5", "Products with history. Higher is better"],
  "new_product_ndcg@5": ["NDCG@5, new products", "Products without history. Higher is better"],
  confident_share: ["Confident first answers", "Before needs and stock apply"],
  "hidden_category@5": ["Top five of the right category", "With the product's own hidden. Higher is better"],
  "switch_found@5": ["Switches in the top five", "What shoppers took up instead. Higher is better"],
  "next_ndcg@10": ["NDCG@10", "The whole next order. Higher is better"],
  "new_ndcg@10": ["NDCG@10, first purchases", "Products new to the shopper. Higher is better"],
  new_auc: ["AUC, first purchases", "Higher is better, and 0.5 is chance"],
  log_loss: ["Log loss", "For one order. Lower is better"],
  repeat_calibration: ["Repeat calibration", "Predicted over actual repeats. 1 is best"],
};

export const showModels = panel("models-view", async () => {
  const models = await getModels();
  if (models.length === 0) return html("p", { class: "card empty" }, "There is no model yet. Run: standin train");
  return models.toSorted((a, b) => b.active - a.active).map(modelCard);
});

function modelCard({ version, task, active, held, created_at, report }) {
  const { figures = {}, loss = [], calibration = [], notes = [], objections: failedChecks = [] } = report;
  const trainedAt = new Date(created_at).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
  return html(
    "details",
    { class: "card model", open: active },
    html(
      "summary",
      {},
      html("h2", {}, `${TASKS[task] ?? task}, version ${version}`),
      active && badge("Active", "good"),
      held && badge("Held by a rollback", "accent"),
      failedChecks.length > 0 && badge("Failed its checks", "bad"),
      html("time", { class: "note", datetime: created_at }, trainedAt),
    ),
    failedChecks.map((check) => html("p", { class: "error" }, capitalized(check))),
    html(
      "div",
      { class: "report" },
      html("div", { class: "wide" }, html("h3", {}, "On held-out data"), figuresTable(figures), notes.map(note)),
      lossPlot(loss, report.steps),
      calibrationPlot(calibration),
      html("div", {}, html("h3", {}, "Training"), trainingFacts(report)),
    ),
  );
}

function figuresTable(figures) {
  const names = [...new Set(Object.values(figures).flatMap(Object.keys))];
  if (names.length === 0) return note("Nothing was measured.");
  const describe = (name) => {
    const [label, meaning] = FIGURES[name] ?? [name];
    return [label, meaning && html("small", {}, meaning)];
  };
  const column = (method) => ({
    heading: capitalized(method),
    style: method === "model" ? "number ours" : "number",
    cell: (name) => figures[method][name]?.toFixed(3) ?? "–",
  });
  const columns = [{ heading: "Figure", cell: describe }, ...Object.keys(figures).map(column)];
  return table("listing figures", columns, names);
}

function trainingFacts({ preset, device, seconds, pairs_per_second, index_recall, data = {} }) {
  const count = (value) => Math.round(value).toLocaleString("en");
  const facts = [
    ["preset", preset],
    ["device", device?.toUpperCase()],
    ["time", seconds != null && `${seconds.toLocaleString("en")} s`],
    ["pairs a second", pairs_per_second && count(pairs_per_second)],
    ["index recall", index_recall?.toFixed(3)],
    ...Object.entries(data).map(([name, value]) => [inWords(name), count(value)]),
  ];
  const entry = ([name, value]) => value && html("div", {}, html("dt", {}, capitalized(name)), html("dd", {}, value));
  return html("dl", {}, facts.map(entry));
}

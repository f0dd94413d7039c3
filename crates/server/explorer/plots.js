// A training report's plots, in SVG. Each is null where the report has nothing to draw.

import { html, svg } from "./dom.js";

const [WIDTH, HEIGHT] = [420, 240];
const [LEFT, RIGHT, TOP, BOTTOM] = [72, WIDTH - 20, 10, HEIGHT - 42];

const short = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });
const percent = (share) => `${short(share * 100)}%`;
const range = (first, last) => Array.from({ length: last - first + 1 }, (_, index) => first + index);

/** An axis has `ticks`, a `format` for them, and a `share` that places a value from 0 to 1 along it. */
function linearAxis(title, values) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const roughStep = (most - least || 1) / 5;
  const power = 10 ** Math.floor(Math.log10(roughStep));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= roughStep);
  const first = Math.floor(least / step);
  const last = Math.max(Math.ceil(most / step), first + 1);
  const ticks = range(first, last).map((index) => index * step);
  const format = (tick) => tick.toLocaleString("en", { maximumSignificantDigits: 6 });
  return { title, ticks, format, share: (value) => (value / step - first) / (last - first) };
}

/** Logarithmic, as most chances are tiny. Zero is drawn at the axis's start. */
function chanceAxis(title, values) {
  const first = Math.max(-7, Math.floor(Math.log10(Math.min(0.1, ...values.filter((value) => value > 0)))));
  const ticks = range(first, 0).map((exponent) => 10 ** exponent);
  return { title, ticks, format: percent, share: (value) => Math.max(0, 1 - Math.log10(value) / first) };
}

/** `marks` draws the data, given a function from a pair of values to its place. */
function plot({ title, description, across, up, marks }) {
  const x = (value) => LEFT + across.share(value) * (RIGHT - LEFT);
  const y = (value) => BOTTOM - up.share(value) * (BOTTOM - TOP);
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${title}. ${description}` },
    up.ticks.map((tick) => [
      svg("line", { class: "grid", x1: LEFT, x2: RIGHT, y1: y(tick), y2: y(tick) }),
      svg("text", { class: "up", x: LEFT - 6, y: y(tick) + 4 }, up.format(tick)),
    ]),
    across.ticks.map((tick) => svg("text", { x: x(tick), y: BOTTOM + 17 }, across.format(tick))),
    svg("text", { x: (LEFT + RIGHT) / 2, y: HEIGHT - 5 }, across.title),
    svg("text", { transform: `translate(12 ${(TOP + BOTTOM) / 2}) rotate(-90)` }, up.title),
    marks(([first, second]) => [x(first), y(second)]),
  );
  return html("figure", {}, html("h3", {}, title), picture, html("figcaption", { class: "note" }, description));
}

const line = (style, places) => svg("polyline", { class: style, points: places.join(" ") });
const dot = ([cx, cy], tip) => svg("circle", { cx, cy, r: 3.5 }, svg("title", {}, tip));

/** The readings are spread evenly over the steps. One that was not a number arrives as null. */
export function lossPlot(readings, steps = readings.length) {
  const all = readings.map((loss, index) => [((index + 1) * steps) / readings.length, loss]);
  const points = all.filter(([, loss]) => loss !== null);
  if (points.length === 0) return null;
  const losses = points.map(([, loss]) => loss);
  return plot({
    title: "Training loss",
    description: `The graph network's loss went from ${short(losses[0])} to ${short(losses.at(-1))}.`,
    across: linearAxis("Step", [0, steps]),
    up: linearAxis("Loss", losses),
    marks: (place) => [line("curve", points.map(place)), dot(place(points.at(-1)), short(losses.at(-1)))],
  });
}

export function calibrationPlot(bins) {
  if (bins.length === 0) return null;
  const points = bins.map((bin) => [bin.predicted, bin.actual]);
  const tip = (bin) =>
    `${bin.pairs.toLocaleString("en")} pairs: ${percent(bin.predicted)} predicted, ${percent(bin.actual)} bought`;
  return plot({
    title: "Calibration",
    description: "Held-out pairs, grouped by predicted chance. On the dashed line, the prediction came true.",
    across: chanceAxis("Predicted", points.flat()),
    up: chanceAxis("Bought", points.flat()),
    marks: (place) => [
      line("ideal", [place([0, 0]), place([1, 1])]),
      line("curve", points.map(place)),
      bins.map((bin, index) => dot(place(points[index]), tip(bin))),
    ],
  });
}

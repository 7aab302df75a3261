// uPlot charts that follow their box's width and the colour scheme.
"use strict";

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim() || "#888888";
const paint = (name, alpha = "") => () => colour(name) + alpha;
const axis = (more) => ({ stroke: paint("muted"), grid: { stroke: paint("line"), width: 1 }, ticks: { show: false }, font: "11px system-ui, sans-serif", ...more });
const percentAxis = (more) => axis({ size: 46, values: (_, ticks) => ticks.map((tick) => `${+(100 * tick).toFixed(1)}%`), ...more });
const timeAxis = () => axis({
  size: 24,
  space: 90,
  values: (_, ticks, __, ___, step) => {
    const format = step >= 86400 ? { month: "short", day: "numeric" } : { hour: "numeric", minute: "2-digit", second: step < 60 ? "2-digit" : undefined };
    return ticks.map((tick) => new Date(1000 * tick).toLocaleString([], format));
  },
});
const edge = () => ({ label: "edge", class: "unlisted", stroke: "transparent", points: { show: false } });

// `options` is asked for only the first time; afterwards the chart just gets new data.
function plot(box, description, data, options) {
  box.setAttribute("role", "img");
  box.setAttribute("aria-label", description);
  if (box.chart) return box.chart.setData(data);
  box.replaceChildren();
  box.chart = new uPlot({ width: box.clientWidth, cursor: { drag: { x: false, y: false }, y: false }, legend: { live: false }, ...options() }, data, box);
  if (box.watched) return;
  box.watched = true;
  new ResizeObserver(() => box.clientWidth && box.chart?.setSize({ width: box.clientWidth, height: box.chart.height })).observe(box);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => box.chart?.redraw());
}

function noPlot(box, message) {
  box.chart?.destroy();
  box.chart = null;
  box.removeAttribute("role");
  box.removeAttribute("aria-label");
  box.replaceChildren(el("p", { className: "muted" }, message));
}

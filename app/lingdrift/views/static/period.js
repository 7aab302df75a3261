// The stretch of time that the charts show: `span` back from now, or `from` and `to`.
"use strict";

const SPANS = ["5m", "15m", "1h", "4h", "24h", "7d", "30d", "365d"], DEFAULT_SPAN = "1h";
const SECONDS = { s: 1, m: 60, h: 3600, d: 86400, w: 604800 };
const toSecond = (date) => date.toISOString().replace(/\.\d+Z$/, "Z");
const localInput = (seconds) => new Date(1000 * seconds - 60000 * new Date(1000 * seconds).getTimezoneOffset()).toISOString().slice(0, 19);
const secondsOf = (text) => (/^[\d.]+$/.test(text) ? +text : Date.parse(text) / 1000);

function periodQuery({ span, from, to }) {
  return from ? { from, to } : { span: span ?? DEFAULT_SPAN, to };
}

// The service's clock may be ahead of the browser's, and its newest point must stay in sight.
function periodRange(state, history) {
  const { span, from, to } = periodQuery(state), now = Math.max(Date.now() / 1000, history.points.at(-1)?.x ?? 0);
  const end = to ? Math.min(now, secondsOf(to)) : now, start = from ? secondsOf(from) : end - parseFloat(span) * SECONDS[span.at(-1)];
  return start < end ? [start, end] : null;
}

const zoomTo = (start, end) => go(changed({ span: null, from: toSecond(new Date(1000 * start)), to: toSecond(new Date(1000 * Math.max(end, start + 1))) }));

function showPeriod(state, range) {
  const fixed = Boolean(state.from || state.to), span = state.span ?? DEFAULT_SPAN;
  const choices = [...new Set([...SPANS, span])].map((each) => [each, titled(windowName(each))]);
  offer("span", [...choices, ["dates", "Choose dates…"]], fixed ? "dates" : span);
  byId("dates").hidden = !fixed;
  byId("span").range = range;
  const address = `${state.from} ${state.to}`;
  if (!fixed || !range || byId("dates").filledFor === address) return;
  byId("dates").filledFor = address;
  [byId("from").value, byId("to").value] = range.map(localInput);
}

byId("span").addEventListener("change", ({ target }) => {
  if (target.value === "dates") zoomTo(...(target.range ?? [Date.now() / 1000 - 3600, Date.now() / 1000]));
  else go(changed({ span: target.value, from: null, to: null }));
});
byId("dates").addEventListener("submit", (event) => {
  event.preventDefault();
  go(changed({ span: null, from: toSecond(new Date(byId("from").value)), to: toSecond(new Date(byId("to").value)) }));
});

// A window's main figures, and a table of segments.
"use strict";

// The figure to act on: with random labels, the estimate and the labels together.
const bestEstimate = (window) => window.combined ?? (known(window.expected_accuracy) ? { value: window.expected_accuracy, lower: window.lower, upper: window.upper } : null);
const isUnder = (value, threshold) => known(value) && known(threshold) && value < threshold;
const isLow = (window, threshold) => isUnder(bestEstimate(window)?.value, threshold);

function showSummary(window, usual, threshold, detail) {
  const expected = window.expected_accuracy, tone = (value) => (isUnder(value, threshold) ? "bad" : "");
  const missing = window.examples < 30 ? "needs 30 examples" : "this profile measures drift only";
  const limit = known(threshold) ? `the threshold is ${percent(threshold)}` : "";
  fill(
    byId("tiles"),
    tile("Expected accuracy", percent(expected), known(expected) ? `90% band ${between(window)}` : missing, tone(expected)),
    window.combined && tile(`With ${counted(window.random_labels, "random label")}`, percent(window.combined.value), `90% interval ${between(window.combined)}`, tone(window.combined.value)),
    tile("Validation accuracy", percent(usual), limit),
    tile("Observed accuracy", percent(window.observed_accuracy), window.labelled ? `on ${counted(window.labelled, "label")}` : "no labels"),
    known(window.novel_share) && tile("Unlike training", percent(window.novel_share, 0), "of traffic, beyond the usual"),
    tile("Examples", count(window.examples), detail),
  );
  fill(byId("notes"), window.notes.map((note) => banner("warn", prose(note))));
}

// An item is { segment, window, threshold }, and in the service has the alarms that are `firing`.
function accuracyCell({ window, threshold }) {
  const best = bestEstimate(window);
  if (!best) return muted(!window.examples ? "no traffic" : window.examples < 30 ? "too few" : "–");
  return [isLow(window, threshold) ? pill(`${percent(best.value)} low`, "bad") : percent(best.value), el("small", { className: "range" }, briefly(best))];
}

const alarmPills = (firing) => Object.keys(firing).map((kind) => [pill(alarmName(kind), alarmTone(kind)), " "]);
const ACCURACY_HINT = "Expected accuracy, together with any random labels";

function showSegments(items, chosen) {
  if (items.length < 2) return fill(byId("segments"), muted(prose("Give examples a `segment`, such as a channel or a country, to compare them here.")));
  const worst = (item) => bestEstimate(item.window)?.value ?? 2, [total, ...parts] = items;
  const columns = [
    { title: "Segment", text: true, cell: (item) => [link(changed({ segment: item === total ? null : item.segment, alarm: null }), segmentName(item.segment)), el("div", {}, alarmPills(item.firing ?? {}))] },
    { title: "Accuracy", hint: ACCURACY_HINT, cell: accuracyCell },
    { title: "Observed", minor: true, cell: ({ window }) => (window.labelled ? [percent(window.observed_accuracy), el("small", { className: "range" }, counted(window.labelled, "label"))] : muted("–")) },
    { title: "Examples", cell: (item) => count(item.window.examples) },
  ];
  fill(byId("segments"), table(columns, [total, ...parts.toSorted((a, b) => worst(a) - worst(b))], { tone: (item) => (item.segment === chosen ? "chosen" : "") }));
}

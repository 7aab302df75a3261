// What the live page and the report have in common.
"use strict";

const TAG_WORDS = {
  ADJ: "adjective", ADP: "preposition", ADV: "adverb", AUX: "auxiliary", CCONJ: "conjunction", DET: "determiner",
  INTJ: "interjection", NOUN: "noun", NUM: "number", PART: "particle", PRON: "pronoun", PROPN: "name",
  PUNCT: "punctuation", SCONJ: "subordinator", SYM: "symbol", VERB: "verb", X: "other", SPACE: "space",
};
const FINDINGS = { vocabulary: "Words that rose", structural: "Constructions that rose", semantic: "Words whose sense moved" };
const TOO_FEW = "The chart starts at 30 examples.";

const construction = (tags) => tags.map((tag, index) => (tag !== "SEP" ? TAG_WORDS[tag] : index ? "[end]" : "[start]")).join(" ");

function showSummary(window, usual, threshold, detail) {
  const tile = (label, value, note, tone = "") => el("div", { className: `tile ${tone}` }, muted(label), el("strong", {}, value), muted(note));
  const expected = window.expected_accuracy;
  const low = known(expected) && known(threshold) && expected < threshold;
  const missing = window.examples < 30 ? "needs 30 examples" : "this profile measures drift only";
  const corrected = window.corrected ? `; corrected estimate ${percent(window.corrected.value)}` : "";
  fill(
    byId("tiles"),
    tile("Expected accuracy", percent(expected), known(expected) ? `90% band ${percent(window.lower)} to ${percent(window.upper)}` : missing, low ? "bad" : ""),
    tile("Validation accuracy", percent(usual), known(expected) ? `now ${points(expected - usual)}` : ""),
    tile("Observed accuracy", percent(window.observed_accuracy), window.labelled ? `${count(window.labelled)} labels${corrected}` : "no labels"),
    tile("Examples", count(window.examples), detail),
  );
  fill(byId("notes"), window.notes.map((note) => el("p", { className: "banner warn" }, note)));
}

function showHistory(history, window, threshold, { time }) {
  const series = (read) => history.points.map(read);
  const x = series((point) => point.x);
  const across = () => (time ? timeAxis() : axis({ size: 24, label: "row", labelSize: 16, labelFont: "11px system-ui, sans-serif" }));
  const single = { show: (chart) => chart.data[0].length < 3 };
  if (!history.points.some((point) => known(point.expected_accuracy) || known(point.observed_accuracy))) {
    noPlot(byId("accuracy"), x.length ? "This profile has no accuracy estimate, and there are too few labels." : window.examples >= 30 ? "No traffic in this span." : TOO_FEW);
  } else {
    const columns = ["upper", "lower", "expected_accuracy", "observed_accuracy"].map((name) => series((point) => point[name]));
    plot(byId("accuracy"), `Expected accuracy, now ${percent(window.expected_accuracy)}`, [x, ...columns, x.map(() => threshold)], () => ({
      height: 250,
      legend: { live: true },
      scales: { x: { time }, y: { range: (_, low, high) => [Math.max(0, low - 0.02), Math.min(1, high + 0.02)] } },
      axes: [across(), percentAxis()],
      bands: [{ series: [1, 2], fill: paint("accent", "26") }],
      series: [
        { class: "unlisted" }, edge(), edge(),
        ...[
          { label: "Expected, with its 90% band", stroke: paint("accent"), width: 2.5 },
          { label: "Observed", stroke: paint("good"), width: 1.5 },
          { label: "Threshold", stroke: paint("bad"), width: 1.5, dash: [6, 5] },
        ].map((line) => ({ ...line, points: single, value: (_, value) => percent(value) })),
      ],
    }));
  }
  for (const name of Object.keys(window.drift)) {
    if (!byId(`drift-${name}`)) {
      const heading = el("h2", { id: `verdict-${name}` });
      byId("dimensions").append(el("section", { className: "card" }, heading, el("div", { id: `drift-${name}`, className: "chart" })));
    }
  }
  for (const [name, score] of Object.entries(window.drift)) {
    const last = history.points.at(-1), normal = last?.normal[name], now = last?.drift[name];
    const state = !normal || !known(now) ? null : now > normal[1] ? "above normal" : now < normal[0] ? "below normal" : "normal";
    const pill = state && el("span", { className: `pill ${state === "normal" ? "good" : "warn"}` }, state);
    fill(byId(`verdict-${name}`), row([`${titled(name)} drift`, el("small", {}, figure(score))], pill));
    if (!x.length) {
      noPlot(byId(`drift-${name}`), window.examples >= 30 ? "No traffic in this span." : TOO_FEW);
      continue;
    }
    const columns = [1, 0].map((end) => series((point) => point.normal[name]?.[end] ?? null));
    plot(byId(`drift-${name}`), `${name} drift, now ${figure(score)}`, [x, ...columns, series((point) => point.drift[name])], () => ({
      height: 170,
      scales: { x: { time } },
      axes: [across(), axis({ size: 46, space: 22 })],
      bands: [{ series: [1, 2], fill: paint("muted", "2b") }],
      series: [{ class: "unlisted" }, { ...edge(), label: "Normal range", class: null, fill: paint("muted", "2b") }, edge(), { label: "Score", stroke: paint(name), width: 2, points: single }],
    }));
  }
}

function findingItem(dimension, finding) {
  const name = dimension === "structural" ? construction(finding.name.split(" ")) : finding.name;
  const change = dimension === "semantic" ? `${count(finding.examples)} texts, +${finding.distance.toFixed(3)}`
    : `${finding.new ? "new" : percent(finding.training_share)} → ${percent(finding.share)}`;
  const line = row(name, muted(change));
  if (!finding.texts.length) return line;
  const details = el("details", {}, el("summary", {}, line), finding.texts.map((text) => el("blockquote", {}, text)));
  details.dataset.key = `${dimension} ${finding.name}`;
  return details;
}

function showExplanation(why) {
  const block = (title, tone, body) => el("div", { className: tone }, el("h3", {}, title), body);
  byId("examined").textContent = why.texts_examined ? `from ${count(why.texts_examined)} different texts; only what is beyond chance` : "";
  fill(byId("findings"), Object.entries(FINDINGS).map(([dimension, title]) => {
    const sure = why[dimension].filter((finding) => finding.confident).slice(0, 6);
    const none = !why.words_kept && dimension !== "structural" ? "Keeping words is switched off." : "Nothing beyond chance.";
    return block(title, dimension, sure.length ? list(sure.map((finding) => findingItem(dimension, finding))) : muted(none));
  }));

  const parts = Object.entries(why.attribution);
  const largest = Math.max(0.02, ...parts.map(([, part]) => Math.abs(part)));
  const bars = parts.map(([name, part]) => {
    const bar = el("div", { className: `bar ${name}` });
    bar.style.width = `${(100 * Math.abs(part)) / largest}%`;
    return [row(titled(name), muted(points(part))), bar];
  });
  const shift = (name, each, format) => row(each.confident ? el("strong", {}, name) : name, muted(`${format(each.usual)} → ${format(each.value)}`));
  const others = why.flags.filter((flag) => flag.confident).map((flag) => shift(flag.name === "non_english" ? "Not English" : titled(flag.name), flag, percent));
  if (why.length) others.unshift(shift("Words in a text", why.length, (words) => words.toFixed(0)));
  fill(
    byId("shifts"),
    block(known(why.change) ? `Drift alone predicts ${points(why.change)}` : "What drift alone predicts", "", bars.length ? list(bars) : muted("No estimate.")),
    block("Predicted classes", "", why.classes.length ? list(why.classes.slice(0, 5).map((each) => shift(each.name, each, percent))) : muted("No predictions to compare.")),
    block("Length and flags", "", others.length ? list(others) : muted("No examples.")),
  );
}

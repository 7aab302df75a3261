// What a review's labels say so far, and whether that is enough.
"use strict";

const FEWEST_LABELS = 30; // with fewer, the alarms do not go by them

// The estimate without labels, and with them, on one scale with the threshold.
function intervalBars(rows, threshold) {
  const ends = [...rows.flatMap(([, interval]) => [interval.lower, interval.upper]), threshold].filter(known);
  const low = Math.max(0, Math.floor(10 * Math.min(...ends) - 0.2) / 10), high = Math.min(1, Math.ceil(10 * Math.max(...ends) + 0.2) / 10);
  const placed = (kind, from, to) => {
    const part = el("span", { className: kind });
    part.style.left = `${(100 * (from - low)) / (high - low)}%`;
    if (known(to)) part.style.width = `${(100 * (to - from)) / (high - low)}%`;
    return part;
  };
  const bar = ([name, interval]) => [
    row(muted(name), muted(between(interval))),
    el("div", { className: "track" }, placed("span", interval.lower, interval.upper), placed("dot", interval.value), known(threshold) && placed("limit", threshold)),
  ];
  return el("div", { className: "intervals" }, rows.map(bar), row(muted(percent(low, 0)), muted(percent(high, 0))), known(threshold) && muted(`The dashed line is the threshold, ${percent(threshold)}.`));
}

function stoppingAdvice(review, threshold) {
  const found = review.combined, labels = review.random_labels, needed = Math.min(FEWEST_LABELS, review.examples) - labels;
  if (needed > 0 || !found) return ["", `Label ${labels ? `${count(needed)} more` : count(Math.max(1, needed))} to get a verdict.`, "Go from the top, and skip few: that keeps the sample random."];
  if (!known(threshold)) return ["", `${titled(task.metric)} is ${between(found)}.`, "There is no threshold, so stop when that is narrow enough for you."];
  if (found.upper < threshold) return ["bad", `You can stop: ${task.metric} is below the threshold.`, `It is at most ${percent(found.upper)}, against ${percent(threshold)}.`];
  if (found.lower >= threshold) return ["good", `You can stop: ${task.metric} is above the threshold.`, `It is at least ${percent(found.lower)}, against ${percent(threshold)}.`];
  if (!review.labels_wanted) return ["warn", `You can stop: ${task.metric} is about at the threshold.`, "There are no more examples that could settle its side."];
  return ["warn", "Too close to call yet.", `About ${count(review.labels_wanted)} more labels would probably settle it.`];
}

function randomVerdict(review, threshold) {
  const [tone, headline, detail] = stoppingAdvice(review, threshold), best = review.combined ?? review.expected_accuracy;
  const rows = [["Without labels", review.expected_accuracy], [`With ${counted(review.random_labels, "label")}`, review.combined]].filter(([, interval]) => interval);
  const uncounted = review.answered - review.random_labels;
  return [
    el("div", { className: `banner ${tone}` }, el("strong", {}, headline), el("div", {}, muted(detail))),
    best && el("div", { className: "figure" }, muted(titled(task.metric)), el("strong", {}, percent(best.value)), muted(`90% interval ${between(best)}`)),
    rows.length > 0 && intervalBars(rows, threshold),
    uncounted > 0 && banner("warn", `${counted(uncounted, "answer does", "answers do")} not count yet, since more than one in five before ${uncounted === 1 ? "it was" : "them were"} skipped.`),
    el("p", { className: "muted" }, `Drawn ${clock(review.drawn)} from ${counted(review.examples, "example")}${review.segment === "all" ? "" : ` of ${review.segment}`}.`),
  ];
}

function errorsVerdict({ answers }) {
  const wrong = [...answers.values()].filter((answer) => !answer.right).length;
  return [
    el("div", { className: "figure" }, muted(task.sets ? "Texts with an error" : "Really wrong"), el("strong", {}, answers.size ? `${count(wrong)} of ${count(answers.size)}` : "–"), muted("of those you labelled")),
    el("p", { className: "muted" }, `These were picked for being doubtful, so they are good for retraining and say nothing of overall ${task.metric}. For that, `, link(viewAddress("review"), "label a random sample"), "."),
  ];
}

const comparisonVerdict = (found) => [banner(differenceTone(found.difference), el("strong", {}, prose(found.verdict))), differenceTile(found)];

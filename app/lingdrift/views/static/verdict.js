// What a review's labels say so far, and whether that is enough.
"use strict";

const FEWEST_LABELS = 30; // with fewer, there is no verdict
const SIDE_TONES = { above: "good", below: "bad", about: "warn" };

// The estimate without labels, and with them, on one scale with the threshold.
function intervalBars(rows, threshold) {
  const [low, high] = scaleFor(...rows.flatMap(([, interval]) => [interval.lower, interval.upper]), threshold);
  const bar = ([name, interval]) => [row(muted(name), muted(between(interval))), intervalTrack(interval, [low, high], { limit: threshold })];
  return el("div", { className: "intervals" }, rows.map(bar), row(muted(percent(low, 0)), muted(percent(high, 0))), known(threshold) && muted(`The dashed line is the threshold, ${percent(threshold)}.`));
}

function stoppingAdvice(review) {
  const { combined: found, random_labels: labels, verdict, threshold } = review, needed = FEWEST_LABELS - labels;
  if (review.examples < FEWEST_LABELS) return ["", "Too few examples for a verdict.", `That takes ${FEWEST_LABELS}, and there are ${count(review.examples)}. Choose a longer window, or wait.`];
  if (needed > 0 || !found) return ["", `Label ${labels && needed > 0 ? `${count(needed)} more` : count(Math.max(1, needed))} to get a verdict.`, "Go from the top, and skip few: that keeps the sample random."];
  if (!known(threshold)) return ["", `${titled(task.metric)} is ${between(found)}.`, "There is no threshold, so stop when that is narrow enough for you."];
  if (verdict) return [SIDE_TONES[verdict], `You can stop: ${task.metric} is ${verdict === "about" ? "within 5 points of" : verdict} the threshold.`, `It is ${between(found)}, against ${percent(threshold)}.`];
  return ["warn", "Too close to call yet.", review.labels_wanted ? `Label ${count(review.labels_wanted)} more. Stopping early takes more proof than the interval shows.` : "There are no more examples that could settle it."];
}

function nextStep({ verdict }) {
  if (verdict === "above") return el("p", {}, "Nothing more is needed. The alarms go by these labels for a day, and later estimates learn from them.");
  return verdict && el(
    "p", {}, verdict === "below" ? "Next, " : "There is little margin. To gain some, ", link(viewAddress("classes"), `see which ${task.nouns} suffer`), ", and ",
    link(viewAddress("review", { queue: "errors" }), "label likely errors"), " to retrain on.",
  );
}

function sampleList(reviews, current) {
  const item = (review) => {
    const name = `${clock(review.drawn)}, ${segmentName(review.segment)}`, address = viewAddress("review", { review: review.id });
    const said = review.verdict ? pill(review.verdict, SIDE_TONES[review.verdict]) : muted("no verdict");
    return el("li", {}, review.closed ? name : link(address, name), `: ${review.combined ? `${percent(review.combined.value)} by ` : ""}${counted(review.random_labels, "label")} `, said);
  };
  const others = reviews.filter((review) => review.id !== current && review.answered);
  return others.length > 0 && [el("h2", {}, "Other samples"), el("ul", { className: "plain" }, others.map(item))];
}

function randomVerdict(review, reviews) {
  const { threshold } = review, [tone, headline, detail] = stoppingAdvice(review), best = review.combined ?? review.expected_accuracy;
  const rows = [["Without labels", review.expected_accuracy], [`With ${counted(review.random_labels, "label")}`, review.combined]].filter(([, interval]) => interval);
  const uncounted = review.answered - review.random_labels;
  return [
    el("div", { className: `banner ${tone}` }, el("strong", {}, headline), el("div", {}, muted(detail))),
    nextStep(review),
    best && el("div", { className: "figure" }, muted(titled(task.metric)), el("strong", {}, percent(best.value)), muted(`90% interval ${between(best)}`)),
    rows.length > 0 && intervalBars(rows, threshold),
    uncounted > 0 && banner("warn", `${counted(uncounted, "answer does", "answers do")} not count yet, since more than one in five before ${uncounted === 1 ? "it was" : "them were"} skipped.`),
    review.disputed > 0 && banner("warn", `People disagree on ${counted(review.disputed, "text")}. The newest answer counts. Reload to find them in the queue.`),
    el("p", { className: "muted" }, `Drawn ${clock(review.drawn)} from ${counted(review.examples, "example")}${review.segment === "all" ? "" : ` of ${review.segment}`}.`),
    sampleList(reviews, review.id),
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

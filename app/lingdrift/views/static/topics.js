// Groups of texts that are unlike anything in training.
"use strict";

const TRENDS = { rising: "warn", steady: "", falling: "" };
const topicTitle = (topic) => topic.words.slice(0, 4).join(", ") || "Unnamed topic";

function trendBars(topic) {
  const highest = Math.max(...topic.shares, 1e-9);
  const bars = topic.shares.map((share) => {
    const bar = el("span");
    bar.style.height = `${Math.max(6, (100 * share) / highest)}%`;
    return bar;
  });
  const said = `Its share, oldest first: ${topic.shares.map((share) => percent(share, 0)).join(", ")}`;
  return el("span", { className: "trend", role: "img", title: said, "aria-label": said }, bars);
}

// `address` is where its examples are, if they can be listed.
function topicCard(topic, { address = null, texts = 3, title = topicTitle(topic) } = {}) {
  const routed = Object.entries(topic.predicted);
  const classes = routed.slice(0, 3).map(([name, examples], index) => [index ? ", " : "", breakable(name), ` (${count(examples)})`]);
  return el(
    "article", { className: "topic" },
    el("h3", {}, row(address ? el("a", { href: address, "data-key": title }, title) : title, topic.confident ? pill("new topic", "warn") : pill("could be chance"))),
    el("p", {}, el("strong", {}, counted(topic.examples, "text")), `, ${percent(topic.share)} of traffic `, trendBars(topic), " ", el("span", { className: `toned ${TRENDS[topic.trend]}` }, topic.trend)),
    routed.length > 0 && el("p", { className: "muted" }, task.sets ? "Tagged " : "Routed to ", classes, routed.length > 3 && ` and ${routed.length - 3} more`),
    topic.texts.slice(0, texts).map((text) => el("blockquote", {}, text)),
  );
}

function topicCards(why, { most = Infinity, texts = 3 } = {}) {
  if (!why.topics.length) return muted(prose(why.topics_note ?? "No group of texts stands apart from training."));
  const card = (topic) => topicCard(topic, { texts, address: IN_FILE ? null : viewAddress("errors", { topic: topic.key }) });
  return el("div", { className: "topics" }, why.topics.slice(0, most).map(card));
}

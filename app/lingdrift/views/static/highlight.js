// One example's explanation, as its text with the unusual parts marked.
"use strict";

const MARKED = { vocabulary: "Rare or new words", structural: "Unusual sequences", semantic: "Words in a new sense" };

function markedText(text, terms) {
  const characters = Array.from(text); // offsets count code points, not UTF-16 units
  const owners = characters.map(() => null);
  for (const term of terms.toReversed()) owners.fill(term, term.start, term.end);
  const pieces = [];
  for (let start = 0, end = 1; start < characters.length; end++) {
    if (end < characters.length && owners[end] === owners[start]) continue;
    const piece = characters.slice(start, end).join(""), term = owners[start];
    pieces.push(term ? el("mark", { title: `adds ${figure(term.contribution)}${term.tags ? `: ${construction(term.tags)}` : ""}` }, piece) : piece);
    start = end;
  }
  return el("p", { className: "marked" }, pieces);
}

function showResult(example, result) {
  const columns = Object.entries(result.explanation).map(([name, own]) => {
    const unusual = own.contributions.filter((term) => term.unusual);
    const texts = ["text", "text_pair"].filter((field) => example[field]).map((field) => markedText(example[field], unusual.filter((term) => term.field === field)));
    const rank = known(result.percentile[name]) ? `, above ${percent(result.percentile[name], 0)} of in-domain texts` : "";
    const perplexity = known(own.perplexity) ? ` (perplexity ${count(Math.round(own.perplexity))})` : "";
    const score = known(own.score) ? `Drift ${figure(own.score)}${perplexity}${rank}` : name === "structural" && result.flags.includes("no_tagger") ? NO_TAGGER : "Undefined for this text";
    return el("div", { className: name }, el("h3", {}, MARKED[name] ?? titled(name)), texts, muted(score));
  });
  const chance = known(result.p_correct) ? `From the text alone, the model's ${task.metric} on texts like this is about ${percent(result.p_correct, 0)}. ` : "";
  const likely = !task.sets && result.likely_class ? `Its likely class is ${className(result.likely_class)}. ` : "";
  const flags = result.flags.length ? `Flags: ${result.flags.map(flagName).join("; ")}.` : "";
  fill(byId("tried"), el("div", { className: "columns" }, columns), el("p", { className: "muted" }, likely + chance + flags));
}

// Two model versions side by side.
"use strict";

const DIFFERENCES_SHOWN = 15;
const pointRange = (interval) => `${signed(interval.lower)} to ${signed(interval.upper)}`;
const differenceTone = (interval) => (!interval ? "" : interval.upper < 0 ? "bad" : interval.lower > 0 ? "good" : "");
const versionsOf = (state) => ({ baseline: state.baseline, candidate: state.candidate });

function differenceTile(found) {
  const { difference } = found;
  return tile(`${titled(task.metric)} of ${found.candidate} minus ${found.baseline}`, difference ? points(difference.value) : "–", difference ? `90% interval ${pointRange(difference)}` : "", differenceTone(difference));
}

function differencesByClass(found) {
  const items = Object.entries(found.classes).map(([name, each]) => ({ name, ...each }));
  const times = (key) => ({ key, title: `Predicted by ${found[key]}`, minor: true, descending: true, value: (item) => item[key], cell: (item) => count(item[key]) });
  const part = ({ difference }) => [el("span", { className: `toned ${differenceTone(difference)}` }, signed(difference.value)), el("small", { className: "range" }, pointRange(difference))];
  const columns = [
    { key: "name", title: titled(task.noun), text: true, value: (item) => item.name, cell: (item) => breakable(className(item.name)) },
    times("baseline"), times("candidate"),
    { key: "difference", title: "Points", hint: "Its part of the difference", value: (item) => item.difference.value, cell: part },
  ];
  if (!items.length) return muted("There is not enough to go on yet.");
  const limit = rowsShown(DIFFERENCES_SHOWN);
  return [table(columns, items, { sort: "difference", opens: false, limit }), showAllLink(items.length, limit)];
}

async function compareView({ state, status, scope, read }) {
  const found = await read("compare", { ...scope, ...versionsOf(state) });
  return () => {
    const versions = Object.entries(found.versions).map(([name, examples]) => [name, `${name} (${count(examples)})`]);
    byId("versions").hidden = !found.candidate;
    if (!found.candidate) {
      return fill(byId("comparison"), banner("", prose(found.verdict)), el("p", { className: "muted" }, prose("To compare two models, send each one's prediction for the same `id`, with its own `model_version`.")));
    }
    offer("baseline", versions, found.baseline);
    offer("candidate", versions, found.candidate);
    const pair = versionsOf(found);
    const disagreement = (example) => [
      !task.sets && [fact(found.baseline, spelt(example.baseline)), fact(found.candidate, spelt(example.candidate))],
      example.label ? fact("labelled", targetName(example.label, example)) : example.labelled ? fact("labelled", "right or wrong") : !task.sets && example.likely_class && fact("likely", className(example.likely_class)),
    ];
    fill(
      byId("comparison"),
      banner(differenceTone(found.difference), el("strong", {}, prose(found.verdict))),
      found.notes.map((note) => banner("warn", prose(note))),
      el(
        "div", { className: "tiles" }, differenceTile(found),
        tile("Inputs that both saw", count(found.paired), ""),
        tile("Disagreements", count(found.disagreements), found.paired ? `${percent(found.disagreements / found.paired)} of them` : ""),
        tile("Labelled disagreements", count(found.labelled), [found.labelled_earlier && `and ${count(found.labelled_earlier)} older ones`, found.labels_wanted && `label about ${count(found.labels_wanted)} more`].filter(Boolean).join("; ")),
      ),
      found.examples.length > 0 && el(
        "div", { className: "columns" },
        el("section", { className: "card" }, el("h2", {}, `By ${task.noun}`), el("div", { className: "scroll" }, differencesByClass(found))),
        el(
          "section", { className: "card" },
          el("div", { className: "heading" }, el("h2", {}, "Where they disagree"), el(
            "div", { className: "actions" },
            action(viewAddress("review", { queue: "disagreements", ...pair }), "Label these", "primary"),
            exportMenu("Export", { ...scope, ...pair }, status.texts_kept),
          )),
          !status.texts_kept && textsAreOff(KEEP_TEXT),
          exampleList(found.examples.slice(0, DIFFERENCES_SHOWN), disagreement, (example) => contestedMarks(example, pair)),
        ),
      ),
    );
  };
}

// Choosing the version that is on the other side swaps the two.
byId("versions").addEventListener("change", ({ target }) => {
  const other = byId(target.id === "baseline" ? "candidate" : "baseline");
  const free = [...other.options].map((option) => option.value).find((name) => name !== target.value);
  go(changed({ [target.id]: target.value, [other.id]: other.value === target.value ? free : other.value }));
});

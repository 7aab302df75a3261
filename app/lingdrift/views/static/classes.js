// The table of classes, and one class's figures.
"use strict";

const CLASSES_SHOWN = 30;
const expectedErrors = (figures) => (figures.precision ? figures.predicted * (1 - figures.precision.value) : null);
const confusions = (figures, most) => Object.entries(figures.confused_with).filter(([, share]) => share >= 0.005).slice(0, most);

function classTable(window, { limit, brief = false }) {
  const items = Object.entries(window.classes).map(([name, figures]) => ({ name, ...figures }));
  const measure = (key, title, hint, read, minor = false) => ({ key, title, hint, minor, value: (item) => read(item)?.value, cell: (item) => withRange(read(item)) });
  const labelled = !brief && items.some((item) => item.observed);
  const columns = [
    { key: "name", title: "Class", text: true, value: (item) => item.name, cell: (item) => link(viewAddress("errors", { class: item.name, sort: IN_FILE ? here().sort : null }), breakable(item.name)) },
    { key: "predicted", title: "Predicted", minor: true, descending: true, value: (item) => item.predicted, cell: (item) => count(item.predicted) },
    {
      key: "errors", title: "Errors", hint: "How many of its predictions are expected to be wrong", descending: true, value: expectedErrors,
      cell: (item) => (item.precision ? [count(Math.round(expectedErrors(item))), el("small", { className: "range narrow" }, `of ${count(item.predicted)}`)] : muted("–")),
    },
    measure("precision", "Precision", "Expected: the share of its predictions that are right", (item) => item.precision),
    measure("recall", "Recall", "Expected: the share of its texts that the model finds", (item) => item.recall),
    labelled && measure("observed_precision", "Observed precision", "On the labelled examples", (item) => item.observed?.precision, true),
    labelled && measure("observed_recall", "Observed recall", "On the labelled examples", (item) => item.observed?.recall, true),
    { title: "Confused with", hint: "What its predictions really are, and their shares", text: true, minor: true, cell: (item) => confusions(item, 2).map(([name, share]) => el("div", {}, breakable(className(name)), " ", muted(percent(share, 0)))) },
  ];
  const shown = brief ? columns.map((column) => column && { ...column, key: null }) : columns;
  const worstFirst = items.toSorted((a, b) => expectedErrors(b) - expectedErrors(a));
  return table(shown.filter(Boolean), worstFirst, { sort: "-errors", limit, tone: (item) => (item.name === here().class ? "chosen" : "") });
}

const NO_CLASSES = "There are no figures by class. They take 30 examples with predictions, and a profile that was built with labels.";

function showClasses(window, search = "") {
  const names = Object.keys(window.classes).filter((name) => name.toLowerCase().includes(search.toLowerCase()));
  const found = { classes: Object.fromEntries(names.map((name) => [name, window.classes[name]])) };
  const limit = here().rows === "all" ? Infinity : CLASSES_SHOWN, macro = window.macro_f1;
  byId("macro").textContent = macro ? `expected macro F1 ${percent(macro.value)} (${between(macro)})` : "";
  if (!names.length) return fill(byId("classes"), muted(search ? "No class of this window has that in its name." : NO_CLASSES));
  fill(
    byId("classes"),
    classTable(found, { limit }),
    names.length > limit && el("p", {}, link(changed({ rows: "all" }), `Show all ${count(names.length)} classes`)),
    el("p", { className: "muted" }, "Errors, precision and recall are expected, without labels; under each is its 90% interval. Observed figures are on whatever has been labelled, which may lean to errors."),
  );
}

function classTiles(figures) {
  const measured = (label, key) => {
    const seen = figures.observed?.[key];
    return tile(`Expected ${label}`, percent(figures[key]?.value, 0), [figures[key] && between(figures[key], 0), seen && `observed ${percent(seen.value, 0)} (${between(seen, 0)})`].filter(Boolean).join("; "));
  };
  const confused = confusions(figures, 3).map(([name, share]) => row(breakable(className(name)), muted(percent(share, 0))));
  return el(
    "div", { className: "tiles" },
    tile("Predicted", count(figures.predicted), figures.precision ? `about ${count(Math.round(expectedErrors(figures)))} of them wrong` : ""),
    measured("precision", "precision"), measured("recall", "recall"),
    confused.length > 0 && el("div", { className: "tile wide" }, muted("Of these predictions, so many are really"), confused),
  );
}

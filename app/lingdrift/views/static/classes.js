// The table of classes, labels or entity types, its averages, and one row's figures.
"use strict";

const CLASSES_SHOWN = 30;
const MEASURES = { precision: "precision", recall: "recall", f1: "F1" };
const expectedWrong = (figures) => (figures.precision ? figures.predicted * (1 - figures.precision.value) : null);
// With one class for each text, one class's miss is another's wrong prediction, so it is not counted again.
const expectedErrors = (figures) => (task.sets ? (expectedWrong(figures) ?? 0) + (figures.missed ?? 0) : expectedWrong(figures));
// The estimate for a set says how many predictions are wrong, and not what they are instead.
const confusions = (figures, most) => Object.entries(task.sets ? {} : figures.confused_with).filter(([, share]) => share >= 0.005).slice(0, most);
const roughly = (amount) => (known(amount) ? count(Math.round(amount)) : muted("–"));
const noClasses = () => `There are no figures by ${task.noun}. They take 30 examples with predictions, and a profile that was built with labels.`;

// A report lists both kinds of error together.
const errorsAddress = (name, missed) => viewAddress("errors", { [missed && !IN_FILE ? "likely_class" : "class"]: name, sort: IN_FILE ? here().sort : null });
const mostlyMissed = (figures) => !figures.predicted || figures.missed > 3 * expectedWrong(figures);

function classTable(window, limit) {
  const items = Object.entries(window.classes).map(([name, figures]) => ({ name, ...figures }));
  const measure = (key, title, hint, read, minor = false) => ({ key, title, hint, minor, value: (item) => read(item)?.value, cell: (item) => withRange(read(item)) });
  const observed = (key) => items.some((item) => item.observed) && measure(`observed_${key}`, `Observed ${MEASURES[key]}`, "On the labelled examples", (item) => item.observed?.[key], true);
  const columns = [
    { key: "name", title: titled(task.noun), text: true, value: (item) => item.name, cell: (item) => link(errorsAddress(item.name, mostlyMissed(item)), breakable(spelt(item.name))) },
    { key: "predicted", title: "Predicted", minor: true, descending: true, value: (item) => item.predicted, cell: (item) => count(item.predicted) },
    {
      key: "errors", title: task.sets ? "Wrong" : "Errors", hint: "How many of its predictions are expected to be wrong", descending: true, value: expectedWrong,
      cell: (item) => [roughly(expectedWrong(item)), item.precision && el("small", { className: "range narrow" }, `of ${count(item.predicted)}`)],
    },
    task.sets && { key: "missed", title: "Missed", hint: "How many the model is expected to have missed", descending: true, value: (item) => item.missed, cell: (item) => roughly(item.missed) },
    measure("precision", "Precision", "Expected: the share of its predictions that are right", (item) => item.precision),
    measure("recall", "Recall", "Expected: the share of its true cases that the model finds", (item) => item.recall),
    measure("f1", "F1", "Expected: the harmonic mean of precision and recall", (item) => item.f1, true),
    ...Object.keys(MEASURES).map(observed),
    items.some((item) => confusions(item, 1).length) && {
      title: "Confused with", hint: "What its predictions really are, and their shares", text: true, minor: true,
      cell: (item) => confusions(item, 2).map(([name, share]) => el("div", {}, breakable(className(name)), " ", muted(percent(share, 0)))),
    },
  ].filter(Boolean);
  const worstFirst = items.toSorted((a, b) => expectedErrors(b) - expectedErrors(a));
  const tone = (item) => (item.name === here().class ? "chosen" : "");
  return table(columns, worstFirst, { sort: task.sets ? null : "-errors", limit, tone });
}

function averagesTable(window) {
  const items = [
    ["Micro, expected", window.micro], ["Micro, observed", window.observed_micro],
    ["Macro, expected", { precision: window.macro_precision, recall: window.macro_recall, f1: window.macro_f1 }],
    ["Macro, observed", { f1: window.observed_macro_f1 }],
  ].filter(([, figures]) => figures?.f1);
  const measures = Object.entries(MEASURES).filter(([key]) => items.some(([, figures]) => figures[key]));
  const columns = measures.map(([key, name]) => ({ title: titled(name), cell: ([, figures]) => withRange(figures[key], 1) }));
  return items.length > 0 && table([{ title: "Average", text: true, cell: ([name]) => name }, ...columns], items, { opens: false });
}

function showClasses(window, search = "") {
  const names = Object.keys(window.classes).filter((name) => nameMatches(name, search));
  const found = { classes: Object.fromEntries(names.map((name) => [name, window.classes[name]])) };
  const limit = rowsShown(CLASSES_SHOWN), averages = averagesTable(window);
  byId("averages-card").hidden = !averages;
  fill(byId("averages"), averages, el("p", { className: "muted" }, task.sets && `Micro counts each ${task.item} in the texts once. `, `Macro weighs the ${task.nouns} alike, and leaves out those with under five cases.`));
  if (!names.length) return fill(byId("classes"), muted(search ? `No ${task.noun} of this window has that in its name.` : noClasses()));
  fill(
    byId("classes"),
    classTable(found, limit),
    showAllLink(names.length, limit),
    el("p", { className: "muted" }, "Figures are expected, without labels, and each has its 90% interval under it. Observed ones are on whatever has been labelled, which may lean to errors."),
  );
}

// The tile of an expected precision, recall or F1.
function measureTile(key, expected, observed, digits) {
  const notes = [expected && between(expected, digits), observed && `observed ${percent(observed.value, digits)}`];
  return tile(`Expected ${MEASURES[key]}`, percent(expected?.value, digits), notes.filter(Boolean).join("; "));
}

function classTiles(figures) {
  const confused = confusions(figures, 3).map(([name, share]) => row(breakable(className(name)), muted(percent(share, 0))));
  const errors = [figures.precision && `about ${roughly(expectedWrong(figures))} of them wrong`, task.sets && known(figures.missed) && `about ${roughly(figures.missed)} missed`];
  return el(
    "div", { className: "tiles" },
    tile("Predicted", count(figures.predicted), errors.filter(Boolean).join("; ")),
    Object.keys(MEASURES).map((key) => measureTile(key, figures[key], figures.observed?.[key], 0)),
    confused.length > 0 && el("div", { className: "tile wide" }, muted("What these predictions really are"), confused),
  );
}

// Lists of single examples.
"use strict";

const textOf = (example) => (known(example.text)
  ? [el("span", { className: "users" }, example.text || muted("(empty)")), example.text_pair && el("span", { className: "users pair" }, example.text_pair)]
  : [muted("id "), el("code", {}, example.id)]);
const fact = (name, value, tone = "") => known(value) && el("span", { className: `fact ${tone}` }, muted(name), " ", el("span", { className: "toned" }, breakable(value)));
const otherClass = (example) => (example.likely_class && example.likely_class !== example.prediction ? example.likely_class : null);

function exampleList(examples, factsOf) {
  return el("ul", { className: "plain examples" }, examples.map((example) => el("li", {}, el("div", {}, textOf(example)), el("div", { className: "facts" }, factsOf(example)))));
}

const errorList = (examples) => exampleList(examples, (example) => [
  fact("predicted", example.prediction),
  !example.label && otherClass(example) && fact("likely", className(example.likely_class)),
  fact("labelled", example.label, example.label === example.prediction ? "good" : "bad"),
  known(example.p_correct) && fact("chance it is right", percent(example.p_correct, 0)),
  fact("version", example.model_version),
]);

const textsAreOff = (flag, ...more) => banner("", "Texts are not kept, so examples are shown by their ids. ", prose(flag), ...more);

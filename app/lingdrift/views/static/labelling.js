// One example at a time, and a key for each answer.
"use strict";

const FEW_CLASSES = 9; // each gets a digit
const labelling = {
  session: null, // { profile, classes, examples, random, pair, at, answers, chosen }

  begin(session) {
    // A label serves every model version of its id, so an id is asked once.
    const examples = session.examples.filter((example, at, all) => all.findIndex(({ id }) => id === example.id) === at);
    this.session = { ...session, examples, at: 0, answers: new Map(), chosen: null };
    byId("picker").hidden = true;
  },

  // `answer` has a `label`, or `correct`.
  answer(answer) {
    const { session } = this, example = session.examples[session.at];
    session.answers.set(example.id, { ...answer, right: answer.correct ?? answer.label === example.prediction });
    outbox.add({ id: example.id, profile: session.profile, random: session.random, ...answer });
    this.move(session.at + 1);
  },

  move(at) {
    this.session.at = Math.max(0, at);
    this.show();
  },

  chooseClass() {
    const { session } = this, typed = [...session.answers.values()].map((answer) => answer.label).filter(Boolean);
    picker.open([...new Set([...session.classes, ...typed])], (label) => {
      session.chosen = label;
      this.answer({ label });
    });
  },

  // Each is [key, what it says, what it does].
  choices() {
    const { examples, at, classes, pair, chosen, answers } = this.session, example = examples[at];
    const back = at > 0 && ["U", "Back", () => this.move(at - 1)];
    if (!example) {
      const skipped = examples.findIndex((each) => !answers.has(each.id));
      return [skipped >= 0 && ["S", "Return to those you skipped", () => this.move(skipped)], back].filter(Boolean);
    }
    const as = (key, words, label) => known(label) && [key, [words, el("strong", {}, breakable(label))], () => this.answer({ label })];
    const likely = classes.includes(example.likely_class) && ![example.prediction, example.baseline, example.candidate].includes(example.likely_class);
    const own = pair ? [as("A", `${pair.baseline}: `, example.baseline), as("B", `${pair.candidate}: `, example.candidate)]
      : [as("Y", "Right: ", example.prediction) || ["Y", "Right", () => this.answer({ correct: true })]];
    return [
      ...own,
      likely && as("L", "Likely: ", example.likely_class),
      ...(classes.length <= FEW_CLASSES ? classes.map((name, index) => as(`${index + 1}`, "", name)) : []),
      ["C", "Another class…", () => this.chooseClass()],
      as("R", "Again: ", chosen),
      ["N", pair ? "Both are wrong" : "Wrong, whatever its class", () => this.answer({ correct: false })],
      ["S", "Skip", () => this.move(at + 1)],
      back,
    ].filter(Boolean);
  },

  show() {
    const { examples, at, answers, pair } = this.session, example = examples[at], given = answers.get(example?.id);
    const waiting = outbox.waiting.length, unsaved = waiting && (outbox.problem ? pill(`${count(waiting)} not saved yet: retrying`, "bad") : "saving…");
    fill(byId("position"), row(example ? `${count(at + 1)} of ${count(examples.length)}` : "", muted(unsaved || (answers.size ? `${counted(answers.size, "label")} saved` : ""))));
    fill(byId("example"), example ? [
      el("div", { className: "asked" }, textOf(example)),
      el(
        "div", { className: "facts" },
        !pair && fact("predicted", example.prediction), fact("segment", example.segment), known(example.text) && fact("id", example.id),
        example.likely_class === "(other)" && fact("likely", className(example.likely_class)),
        given ? fact("you said", given.label ?? (given.correct ? "right" : "wrong")) : fact("labelled earlier", example.label),
      ),
    ] : el("div", { className: "asked" }, examples.length ? "That was the last one." : "There is nothing here to label."));
    fill(byId("choices"), this.choices().map(([key, words]) => el("button", { type: "button", "data-key": key, "aria-keyshortcuts": key }, el("kbd", {}, key), el("span", {}, words))));
  },

  press(key) {
    const choice = this.choices().find(([own]) => own === key.toUpperCase());
    if (choice && !byId("picker").hidden) picker.close();
    choice?.[2]();
    return Boolean(choice);
  },
};

byId("choices").addEventListener("click", ({ target }) => target.closest("button") && labelling.press(target.closest("button").dataset.key));
document.addEventListener("keydown", (event) => {
  // A key that is held down must not label a run of texts unread.
  if (!byId("labelling").offsetParent || event.repeat || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select, textarea")) return;
  if (labelling.session.address === location.search && labelling.press(event.key)) event.preventDefault();
});

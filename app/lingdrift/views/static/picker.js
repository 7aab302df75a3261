// Choosing one of many classes by typing part of its name. A name that is not among them is a new class.
"use strict";

const MATCHES_SHOWN = 7;
const picker = {
  classes: [],
  matches: [],
  at: 0,
  picked: () => {},

  open(classes, picked) {
    Object.assign(this, { classes, picked });
    byId("picker").hidden = false;
    byId("class-name").value = "";
    byId("class-name").focus();
    this.search();
  },

  close() {
    byId("picker").hidden = true;
    byId("example").focus({ preventScroll: true });
  },

  search() {
    const typed = byId("class-name").value.trim(), plain = (name) => name.toLowerCase().replace(/[_\s-]+/g, " ");
    const rank = (name) => (plain(name) === plain(typed) ? 0 : plain(name).startsWith(plain(typed)) ? 1 : 2);
    const found = this.classes.filter((name) => plain(typed).split(" ").every((word) => plain(name).includes(word)));
    this.matches = found.toSorted((a, b) => rank(a) - rank(b)).slice(0, MATCHES_SHOWN);
    if (typed && !found.some((name) => rank(name) === 0)) this.matches.push(typed);
    this.move(0);
  },

  move(at) {
    this.at = Math.max(0, Math.min(this.matches.length - 1, at));
    const option = (name, index) => el("li", { id: `match-${index}`, role: "option", "data-at": index, "aria-selected": index === this.at }, this.classes.includes(name) ? name : [muted("New class: "), name]);
    fill(byId("matches"), this.matches.map(option));
    byId("class-name").setAttribute("aria-activedescendant", `match-${this.at}`);
  },

  pick(at) {
    if (at >= this.matches.length) return;
    this.close();
    this.picked(this.matches[at]);
  },
};

byId("class-name").addEventListener("input", () => picker.search());
byId("class-name").addEventListener("keydown", (event) => {
  const act = { ArrowDown: () => picker.move(picker.at + 1), ArrowUp: () => picker.move(picker.at - 1), Enter: () => picker.pick(picker.at), Escape: () => picker.close() }[event.key];
  if (!act || event.isComposing) return;
  event.preventDefault();
  event.stopPropagation();
  act();
});
byId("matches").addEventListener("click", ({ target }) => target.closest("li") && picker.pick(+target.closest("li").dataset.at));

// The review screen: what there is to label, beside what the labels say.
"use strict";

const QUEUE_LENGTH = 200;

// Each kind of queue gives its title, its examples, its verdict, and what to export of it.
const QUEUES = {
  async random({ state, scope, read }, begun) {
    const id = state.review ?? (await read("review", { ...scope, count: QUEUE_LENGTH })).id;
    const review = await read(`reviews/${encodeURIComponent(id)}`, { count: begun ? 1 : QUEUE_LENGTH, labelled: !begun });
    const examples = [...review.labelled.map((example) => ({ ...example, done: true })), ...review.random];
    const { reviews } = await read("reviews");
    return { title: "A random sample", id, examples, random: true, verdict: () => randomVerdict(review, reviews), exported: { review: id, labelled: true } };
  },
  async errors({ state, scope, read }, begun) {
    const selection = { ...scope, ...selectionOf(state) };
    const found = begun ? null : await read("likely-errors", { ...selection, count: QUEUE_LENGTH, with_text: true });
    const earlier = begun ? null : await read("likely-errors", { ...selection, count: 5 * QUEUE_LENGTH, with_text: true, labelled: true });
    const done = earlier?.likely_errors.filter(({ answers }) => answers.some(({ by }) => by === "person")).map((example) => ({ ...example, done: true }));
    return { title: selectionTitle(state, found?.topic), examples: found && [...done, ...found.likely_errors], random: false, verdict: () => errorsVerdict(labelling.session), exported: { ...selection, labelled: true, count: QUEUE_LENGTH } };
  },
  async disagreements({ state, scope, read }, begun) {
    const found = await read("compare", { ...scope, ...versionsOf(state), count: begun ? 1 : QUEUE_LENGTH }), pair = versionsOf(found);
    const examples = found.examples.filter((example) => !example.labelled);
    return { title: `Where ${pair.baseline} and ${pair.candidate} disagree`, examples, pair, random: false, verdict: () => comparisonVerdict(found), exported: { ...scope, ...pair } };
  },
};

function showWriteAccess() {
  const locked = lockedOut(outbox.problem), was = { locked: !byId("unlock").hidden, open: !byId("labelling").hidden };
  byId("unlock").hidden = !locked;
  byId("wrong-key").hidden = !(locked && keyOfKind("write"));
  byId("labelling").hidden = locked || !labelling.session;
  if (locked && !was.locked) byId("write-key").focus();
  if (!locked && !was.open) byId("example").focus({ preventScroll: true });
}

async function reviewView(context) {
  const { state, profile, status, window } = context, begun = labelling.session?.address === location.search;
  const kind = Object.hasOwn(QUEUES, state.queue) ? state.queue : "random";
  if (!window.examples && !state.review && !begun) throw Object.assign(new Error("This window has no examples to label."), { status: 404 });
  if (!outbox.writable && !outbox.problem) await outbox.send();
  const queue = await QUEUES[kind](context, begun);
  const ids = begun ? labelling.ahead() : queue.examples.filter(({ done }) => !done).map(({ id }) => id);
  // Labelling goes on without claims, if they fail: every answer is kept anyway.
  const claims = outbox.writable && await api(profileRoute(profile.name, "claims"), { body: { holder: HOLDER, ids, random: queue.random }, key: "write" }).catch(() => null);
  if (claims) labelling.person = claims.person;
  return () => {
    if (!begun) {
      if (queue.id) history.replaceState(null, "", changed({ review: queue.id }));
      labelling.begin({ ...queue, address: location.search, profile: profile.name, classes: profile.classes });
      byId("labelling").hidden = true;
    }
    if (claims) labelling.share(claims);
    const other = (name, text) => el("a", { href: viewAddress("review", { queue: name === "random" ? null : name }), "aria-current": kind === name ? "page" : null }, text);
    fill(byId("queues"), other("random", "Random sample"), other("errors", "Likely errors"));
    fill(byId("queue-title"), breakable(labelling.session.title));
    fill(byId("review-note"), !status.texts_kept && textsAreOff(KEEP_TEXT, prose(" Then label them here, or send a file with `lingdrift labels`.")));
    fill(byId("verdict"), queue.verdict());
    fill(
      byId("review-actions"),
      exportMenu(status.texts_kept ? "Export these" : "Export ids", queue.exported, status.texts_kept),
      exportMenu("Export all labels", { what: "labelled", segment: state.segment }, status.texts_kept),
      kind === "random" && el("button", { type: "button", id: "draw", "data-key": "draw" }, "Draw a new sample"),
    );
    showWriteAccess();
    labelling.show();
  };
}

outbox.changed = () => {
  if (here().view !== "review" || labelling.session?.address !== location.search) return;
  showWriteAccess();
  labelling.show();
  if (!outbox.problem) refreshSoon();
};
byId("unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  keepKey("write", byId("write-key").value);
  byId("write-key").value = "";
  outbox.send();
});
byId("review-actions").addEventListener("click", async ({ target }) => {
  if (target.id !== "draw") return;
  const { profile, segment, window, from, to, where } = here();
  try {
    const body = { count: QUEUE_LENGTH, segment, window: from ? null : window, from, to, where: where && JSON.parse(where) };
    go(changed({ review: (await api(profileRoute(profile, "reviews"), { body })).id }));
  } catch (error) {
    say("bad", error.message);
  }
});
if (outbox.waiting.length) outbox.send();

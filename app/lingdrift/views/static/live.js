// The page at /: polls the service and redraws.
"use strict";

const POLL_MS = 3000, SEGMENTS_EVERY_MS = 10000;
const PAGING = ["expected_accuracy", "observed_accuracy"];
let timer, round = 0, segmentsDue = 0;

async function api(path, body) {
  const key = sessionStorage.getItem("key");
  let response;
  try {
    response = await fetch(path, {
      method: body ? "POST" : "GET",
      body: body && JSON.stringify(body),
      headers: key ? { Authorization: `Bearer ${key}` } : {},
      signal: AbortSignal.timeout(20000),
    });
  } catch {
    throw new Error("The service does not answer.");
  }
  const content = await response.json().catch(() => ({}));
  if (!response.ok) throw Object.assign(new Error(content.detail ?? `The service answered ${response.status}.`), { code: content.error });
  return content;
}

// Sets a select's choices without disturbing one that is in use, and returns the chosen one.
function offer(id, choices, preferred = choices[0]) {
  const select = byId(id), chosen = choices.includes(select.value) ? select.value : preferred;
  if (JSON.stringify([...select.options].map((option) => option.value)) !== JSON.stringify(choices)) {
    select.replaceChildren(...choices.map((choice) => new Option(choice, choice)));
  }
  return (select.value = chosen);
}

const profilePath = () => `profiles/${encodeURIComponent(byId("profile").value)}`;
const clock = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

function showAlarms(alarms) {
  fill(byId("alarms"), Object.entries(alarms).map(([kind, alarm]) => {
    const tone = !known(alarm.firing) ? "" : !alarm.firing ? "good" : PAGING.includes(kind) ? "bad" : "warn";
    const state = !known(alarm.firing) ? "waiting" : alarm.firing ? "firing" : "ok";
    const since = alarm.since ? ` Since ${clock(alarm.since)}.` : "";
    return el("li", {}, row(titled(kind), el("span", { className: `pill ${tone}` }, state)), muted(alarm.detail + since));
  }));
}

function showSegments(statuses, name) {
  if (statuses.length < 2) return fill(byId("segments"), muted("Give examples a `segment`, such as a channel or a model version, to compare them here."));
  const cells = (tag, values) => el("tr", {}, values.map((value) => el(tag, {}, value)));
  const rows = statuses.map((status) => {
    const window = status.windows[name], low = status.alarms.expected_accuracy.firing;
    const expected = el("span", { className: low ? "pill bad" : "" }, percent(window.expected_accuracy) + (low ? " low" : ""));
    const language = status.alarms.language.firing;
    return cells("td", [status.segment, count(window.examples), expected, percent(window.observed_accuracy), !known(language) ? "–" : language ? "changed" : "normal"]);
  });
  fill(byId("segments"), el("table", {}, el("thead", {}, cells("th", ["Segment", "Examples", "Expected", "Observed", "Language"])), el("tbody", {}, rows)));
}

async function draw(current) {
  const { profiles } = await api("profiles");
  if (!profiles.length) throw new Error("No profile is served.");
  const name = offer("profile", profiles.map((profile) => profile.name));
  const read = (route, query) => api(`${profilePath()}/${route}?${new URLSearchParams(query)}`);
  const total = await read("status", {});
  if (!current()) return;
  const segment = offer("segment", total.segments), window = offer("window", Object.keys(total.windows), total.alarm_window);
  const [status, history, why, segments] = await Promise.all([
    segment === "all" ? total : read("status", { segment }),
    read("history", { segment, span: byId("span").value }),
    read("explanation", { segment, window }),
    Date.now() < segmentsDue ? null : Promise.all(total.segments.slice(1).map((each) => read("status", { segment: each }))),
  ]);
  if (!current()) return;
  for (const id of ["controls", "content"]) byId(id).hidden = false;
  const shown = status.windows[window];
  byId("empty").hidden = Object.values(status.windows).some((each) => each.examples);
  byId("pair-label").hidden = !profiles.find((profile) => profile.name === name).training.pairs;
  byId("rolling").textContent = `over a rolling ${status.alarm_window.startsWith("last_") ? count(+status.alarm_window.slice(5)) : 200} examples`;
  showSummary(shown, status.validation_accuracy, status.threshold, shown.newest ? `newest ${clock(shown.newest)}` : "none in this window");
  showHistory(history, shown, status.threshold, { time: true });
  showAlarms(status.alarms);
  showExplanation(why);
  if (segments) {
    showSegments([total, ...segments], window);
    segmentsDue = segments.length > 4 ? Date.now() + SEGMENTS_EVERY_MS : 0;
  }
}

async function refresh() {
  clearTimeout(timer);
  const mine = ++round, current = () => mine === round;
  const error = document.hidden && mine > 1 ? undefined : await draw(current).then(() => null, (error) => error);
  if (!current()) return;
  const locked = error?.code === "bad_key";
  if (error !== undefined) {
    const wrongKey = locked && sessionStorage.getItem("key");
    byId("loading").hidden = true;
    byId("sign-in").hidden = !locked;
    byId("error").hidden = !error || (locked && !wrongKey);
    byId("error").textContent = !error ? "" : locked ? "That is not the read key." : `${error.message} Trying again; any figures below are out of date.`;
    byId("content").classList.toggle("outdated", Boolean(error));
  }
  if (locked) byId("key").focus();
  else timer = setTimeout(refresh, POLL_MS);
}

byId("controls").addEventListener("change", () => {
  segmentsDue = 0;
  refresh();
});
byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("key", byId("key").value.trim().replace(/[^\x20-\x7e]/g, "?"));
  refresh();
});
byId("try").addEventListener("submit", async (event) => {
  event.preventDefault();
  const example = { text: byId("text").value, text_pair: (!byId("pair-label").hidden && byId("text-pair").value) || null };
  try {
    showResult(example, await api(`${profilePath()}/explain`, example));
  } catch (error) {
    fill(byId("tried"), el("p", { className: "banner bad" }, error.message));
  }
});
refresh();

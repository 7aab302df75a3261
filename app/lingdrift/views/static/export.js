// Downloads. They are fetched, since a plain link could not carry the read key.
"use strict";

const FORMATS = { csv: "CSV", jsonl: "JSON Lines", parquet: "Parquet", "label-studio": "Label Studio tasks" };
const KEEP_TEXT = "Serve with `--keep-text` to read new ones here, or export the ids and look them up in your own logs.";

// `selection` is the export route's parameters.
function exportMenu(title, selection, textsKept) {
  const formats = Object.entries(FORMATS).filter(([format]) => textsKept || format !== "label-studio");
  const choice = ([format, name]) => el("button", { type: "button", "data-key": `${title} ${format}`, "data-export": profileRoute(here().profile, "export", { ...selection, format }) }, name);
  return el("details", { className: "menu" }, el("summary", { className: "button", "data-key": title }, title), el("div", {}, formats.map(choice)));
}

function say(tone, message) {
  const box = byId("said");
  clearTimeout(box.timer);
  fill(box, banner(tone, prose(message)));
  box.timer = setTimeout(() => fill(box), 10000);
}

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-export]");
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = !button && menu.contains(target);
  if (!button) return;
  try {
    const response = await request(button.dataset.export);
    const name = response.headers.get("Content-Disposition")?.match(/filename="([^"]+)"/)?.[1] ?? "export";
    save(name, await response.blob());
    const without = +response.headers.get("X-Examples-Without-Text");
    say("good", `Exported ${counted(+response.headers.get("X-Examples"), "example")} as ${name}.${without ? ` The text of ${count(without)} is not kept.` : ""}`);
  } catch (error) {
    say("bad", `Nothing was exported. ${error.message}`);
  }
});

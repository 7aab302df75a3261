// Building the page. Strings only ever become text nodes, so a user's markup stays text.
"use strict";

const byId = (id) => document.getElementById(id);
const known = (value) => value !== null && value !== undefined;

// A property with a hyphen, such as `data-key` or `aria-sort`, is an attribute.
function el(tag, properties = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (!known(value)) continue;
    if (name.includes("-")) node.setAttribute(name, value);
    else node[name] = value;
  }
  node.append(...children.flat(Infinity).filter((child) => known(child) && child !== false));
  return node;
}

// Redraws only on a change, and keeps the reader's focus and open details through one.
function fill(node, ...children) {
  const next = el("div", {}, ...children);
  if (node.drawn === next.innerHTML) return;
  node.drawn = next.innerHTML;
  const keyOf = (each) => each.dataset.key ?? each.getAttribute("href");
  const open = new Set([...node.querySelectorAll("details[open] > summary")].map(keyOf));
  const focused = node.contains(document.activeElement) && keyOf(document.activeElement);
  node.replaceChildren(...next.childNodes);
  for (const each of node.querySelectorAll("summary")) each.parentElement.open = open.has(keyOf(each));
  if (focused) [...node.querySelectorAll("a, summary, button")].find((each) => keyOf(each) === focused)?.focus({ preventScroll: true });
}

const muted = (...text) => el("span", { className: "muted" }, text);
const pill = (text, tone = "") => el("span", { className: `pill ${tone}` }, text);
const row = (left, right) => el("span", { className: "row" }, el("span", {}, left), right);
const list = (items) => el("ul", { className: "plain" }, items.map((item) => el("li", {}, item)));
const banner = (tone, ...text) => el("p", { className: `banner ${tone}` }, text);
const tile = (label, value, note, tone = "") => el("div", { className: `tile ${tone}` }, muted(label), el("strong", {}, value), muted(note));

// The service's messages set names in backticks.
const prose = (text) => text.split(/`([^`]*)`/).map((part, index) => (index % 2 ? el("code", {}, part) : part));

// A long name_like_this may break after each underscore.
const breakable = (name) => name.split(/(?<=_)/).flatMap((part) => [part, el("wbr")]);

// Sets a select's [value, label] choices without disturbing one that is in use.
function offer(id, choices, chosen) {
  const select = byId(id);
  if (select.offered !== JSON.stringify(choices)) select.replaceChildren(...choices.map(([value, label]) => new Option(label, value)));
  select.offered = JSON.stringify(choices);
  if (select.value !== chosen) select.value = chosen;
}

function save(name, blob) {
  const link = el("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

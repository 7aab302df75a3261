// Building and formatting. Strings only ever become text nodes, so a user's markup stays text.
"use strict";

const byId = (id) => document.getElementById(id);

function el(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter((child) => child !== null && child !== undefined && child !== false));
  return node;
}

// Redraws only on a change, and keeps the reader's focus and open details through one.
function fill(node, ...children) {
  const next = el("div", {}, ...children);
  if (node.drawn === next.innerHTML) return;
  node.drawn = next.innerHTML;
  const old = new Map([...node.querySelectorAll("details")].map((each) => [each.dataset.key, each]));
  const focused = node.contains(document.activeElement) && document.activeElement.parentElement.dataset.key;
  node.replaceChildren(...next.childNodes);
  for (const each of node.querySelectorAll("details")) {
    each.open = old.get(each.dataset.key)?.open ?? false;
    if (each.dataset.key === focused) each.firstChild.focus({ preventScroll: true });
  }
}

const known = (value) => value !== null && value !== undefined;
const percent = (value, digits = 1) => (known(value) ? `${(100 * value).toFixed(digits)}%` : "–");
const points = (value) => `${value < 0 ? "−" : "+"}${Math.abs(100 * value).toFixed(1)} points`;
const figure = (value) => (known(value) ? value.toPrecision(3) : "–");
const count = (value) => value.toLocaleString("en");
const titled = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
const muted = (text) => el("span", { className: "muted" }, text);
const row = (left, right) => el("span", { className: "row" }, el("span", {}, left), right);
const list = (items) => el("ul", { className: "plain" }, items.map((item) => el("li", {}, item)));

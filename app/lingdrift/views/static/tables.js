// Sortable tables. On a narrow screen the minor columns give way, so the main ones are always in sight.
"use strict";

// A column is { title, cell(item) }, and may have: `key` and `value(item)` to sort by, `descending`, `text`, `minor`.
// The order is the URL's `sort`: a column's key, after a minus sign for descending.
function table(columns, items, { sort = null, tone = () => "", opens = true, limit = Infinity } = {}) {
  const sortable = (order) => columns.find((column) => column.key && column.key === order?.replace(/^-/, ""));
  const order = sortable(here().sort) ? here().sort : sort, by = sortable(order), sign = order?.startsWith("-") ? -1 : 1;
  const compare = (a, b) => (!known(a) || !known(b) ? known(b) - known(a) : sign * (by.text ? a.localeCompare(b) : a - b));
  const sorted = by ? items.toSorted((a, b) => compare(by.value(a), by.value(b))) : items;
  const style = (column) => `${column.text ? "text" : ""} ${column.minor ? "minor" : ""}`;
  const heading = (column) => {
    const descending = column === by ? sign > 0 : column.descending;
    const sorting = column.key && el("a", { href: changed({ sort: (descending ? "-" : "") + column.key }), "data-key": `sort ${column.key}` }, column.title);
    return el("th", { scope: "col", className: style(column), title: column.hint, "aria-sort": column === by ? (sign > 0 ? "ascending" : "descending") : null }, sorting || column.title);
  };
  const line = (item) => el("tr", { className: `${opens ? "opens" : ""} ${tone(item)}` }, columns.map((column) => el("td", { className: style(column) }, column.cell(item))));
  return el("table", {}, el("thead", {}, el("tr", {}, columns.map(heading))), el("tbody", {}, sorted.slice(0, limit).map(line)));
}

const rowsShown = (most) => (here().rows === "all" ? Infinity : most);
const showAllLink = (rows, limit) => rows > limit && el("p", {}, link(changed({ rows: "all" }), `Show all ${count(rows)} ${task.nouns}`));

const withRange = (interval, digits = 0) => (interval ? [percent(interval.value, digits), el("small", { className: "range" }, briefly(interval))] : muted("–"));

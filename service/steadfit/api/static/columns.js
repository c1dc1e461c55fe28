// A table's columns, as buttons that type their names into the formula.

import { byId, element, prose } from "./dom.js";

export function showColumns(control, { n_rows, columns }) {
  control.size.textContent = `${n_rows.toLocaleString("en")} ${n_rows === 1 ? "row" : "rows"}`;
  control.columns.replaceChildren(...columns.map((column) => (column.reason ? complaint(column) : button(column))));
  const names = new Set([...document.querySelectorAll(".columns button")].map((node) => node.value));
  byId("column-names").replaceChildren(...[...names].map((name) => new Option(name, name)));
}

function button({ name, kind, n_missing }) {
  const note = element("small", {}, n_missing ? `${kind}, ${n_missing.toLocaleString("en")} missing` : kind);
  const properties = { type: "button", className: kind, value: name, title: "Add to the formula" };
  return element("button", { ...properties, onclick: () => addToFormula(name) }, name, note);
}

function complaint({ name, reason }) {
  return element("p", {}, element("b", {}, name), ": ", ...prose(reason));
}

function addToFormula(name) {
  const input = byId("field-formula");
  const term = /^[A-Za-z][\w.]*$/.test(name) ? name : `\`${name.replace(/[\\`]/g, "\\$&")}\``;
  const before = input.value.slice(0, input.selectionStart);
  const joint = /[\p{L}\p{N}_.)`]\s*$/u.test(before) ? " + " : "";
  input.setRangeText(input.value ? joint + term : `${term} ~ `, input.selectionStart, input.selectionEnd, "end");
  input.focus();
  input.dispatchEvent(new Event("input", { bubbles: true }));
}

// A table's columns, as buttons that type their names into the field that last had the focus.

import { byId, element, prose } from "./dom.js";

export function showColumns(control, { n_rows, columns, sheet, sheets }, onChoice) {
  control.size.textContent = `${n_rows.toLocaleString("en")} ${n_rows === 1 ? "row" : "rows"}`;
  control.showSheets(sheets ?? [], sheet);
  const nodes = columns.map((column) => (column.reason ? complaint(column) : button(column, onChoice)));
  control.columns.replaceChildren(...nodes);
  const names = new Set([...document.querySelectorAll(".columns button")].map((node) => node.value));
  byId("column-names").replaceChildren(...[...names].map((name) => new Option(name, name)));
}

export const takesColumns = ({ kind, ofColumns, ofTerms }) => kind === "column" || ofColumns || ofTerms;

export function addColumn(control, name) {
  const { input } = control;
  if (control.ofTerms) addTerm(input, name, control.name === "formula");
  else control.write(control.ofColumns ? [...new Set([...control.read(), name])] : [name]);
  input.focus();
  input.dispatchEvent(new Event("input", { bubbles: true }));
}

function button({ name, kind, n_missing }, onChoice) {
  const note = element("small", {}, n_missing ? `${kind}, ${n_missing.toLocaleString("en")} missing` : kind);
  const properties = { type: "button", className: kind, value: name, title: "Type this name" };
  return element("button", { ...properties, onclick: () => onChoice(name) }, name, note);
}

function complaint({ name, reason }) {
  return element("p", {}, element("b", {}, name), ": ", ...prose(reason));
}

function addTerm(input, name, startsWithResponse) {
  const term = /^[A-Za-z][\w.]*$/.test(name) ? name : `\`${name.replace(/[\\`]/g, "\\$&")}\``;
  const before = input.value.slice(0, input.selectionStart);
  const joint = /[\p{L}\p{N}_.)`] *$/u.test(before) ? " + " : "";
  const text = !input.value && startsWithResponse ? `${term} ~ ` : joint + term;
  input.setRangeText(text, input.selectionStart, input.selectionEnd, "end");
}

// One control for each kind of field. `read` gives its parts of the form, as strings or files; `write` sets them.

import { element, labelOf, prose } from "./dom.js";

const CONTROLS = { text, column, lines, choice, choices, file, table: file };

export function controlFor(field) {
  const control = CONTROLS[field.kind](field);
  const id = `field-${field.name}`;
  const error = element("p", { id: `${id}-error`, className: "error", role: "alert" });
  const hint = element("p", { id: `${id}-hint`, className: "hint" }, ...prose(field.description));
  if (field.kind === "lines") hint.append(" One on each line.");
  control.input.id = id;
  control.input.setAttribute("aria-describedby", `${error.id} ${hint.id}`);
  const label = element("label", { htmlFor: id }, labelOf(field.name));
  const node = element("div", { className: "field" }, label, control.body ?? control.input, error, hint);
  return { ...field, ...control, node, error };
}

function single(input) {
  return {
    input,
    read: () => [input.value.trim()].filter(Boolean),
    write: ([value = ""]) => (input.value = value),
  };
}

function text() {
  return single(element("input", { autocomplete: "off", autocapitalize: "off", spellcheck: false }));
}

function column() {
  const control = text();
  control.input.setAttribute("list", "column-names");
  return control;
}

function choice(field) {
  const control = single(element("select", {}, new Option("Default", ""), ...field.choices.map((name) => new Option(name))));
  return { ...control, write: (values) => control.write(values.filter((value) => field.choices.includes(value))) };
}

function lines() {
  const input = element("textarea", { rows: 2, spellcheck: false });
  return {
    input,
    read: () => input.value.split("\n").map((line) => line.trim()).filter(Boolean),
    write: (values) => (input.value = values.join("\n")),
  };
}

function choices(field) {
  const boxes = field.choices.map((value) => element("input", { type: "checkbox", value }));
  const labels = boxes.map((box) => element("label", {}, box, ` ${box.value}`));
  return {
    input: element("div", { className: "choices", role: "group", ariaLabel: field.name }, ...labels),
    read: () => boxes.filter((box) => box.checked).map((box) => box.value),
    write: (values) => boxes.forEach((box) => (box.checked = values.includes(box.value))),
  };
}

/** Holds a file, or an example's JSON, and raises `contentchange` when it gets another, or another sheet. */
function file() {
  let content;
  let sheet; // only once it has been chosen
  const picker = element("input", { type: "file", hidden: true });
  const input = element("button", { type: "button", onclick: () => picker.click() }, "Choose file");
  const remove = element("button", { type: "button", hidden: true, onclick: () => write([]) }, "Remove");
  const size = element("span", { className: "hint" });
  const fileName = element("span", { className: "file-name" });
  const columns = element("div", { className: "columns" });
  const sheets = element("select", { hidden: true, ariaLabel: "Sheet" });
  const row = element("div", { className: "row" }, picker, input, fileName, size, remove);
  const body = element("div", {}, row, sheets, columns);
  const announce = () => body.dispatchEvent(new Event("contentchange", { bubbles: true }));

  function showSheets(names, shown) {
    sheets.replaceChildren(...names.map((name) => new Option(`Sheet: ${name}`, name, false, name === shown)));
    sheets.hidden = names.length < 2;
  }

  function write(values, chosenSheet) {
    [content, sheet] = [values[0], chosenSheet];
    showSheets([]);
    picker.value = ""; // else choosing the same file again, once mended, would raise no event
    fileName.textContent = content ? (content.name ?? "Example") : "";
    remove.hidden = !content;
    size.replaceChildren();
    columns.replaceChildren();
    announce();
  }

  sheets.onchange = () => {
    sheet = sheets.value;
    announce();
  };
  picker.onchange = () => write([...picker.files]);
  return { input, body, size, columns, showSheets, sheet: () => sheet, write, read: () => (content ? [content] : []) };
}

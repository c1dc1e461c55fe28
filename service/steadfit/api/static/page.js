// The page's state, and what each action does to it.

import { analysesOf, exampleOf } from "./analyses.js";
import { addColumn, showColumns, takesColumns } from "./columns.js";
import { controlFor } from "./controls.js";
import { curlCommand } from "./curl.js";
import { byId, element, labelOf, prose } from "./dom.js";
import { clearErrors, showError } from "./errors.js";
import { compareReport, showReport } from "./report.js";
import { send } from "./service.js";

const form = byId("request");
const analyses = analysesOf(await (await fetch("openapi.json")).json());
const kept = new Map(); // by name, each field's last values, and a workbook's sheet
const unshown = new Set(); // the fields whose kept values this analysis does not offer
const KIND_OF_MODEL = ["family", "link", "event"];
let analysis;
let controls = [];
let focused; // the last control that takes columns
let edited = false; // since the last example
let running;

const tables = () => controls.filter(({ kind }) => kind === "table");
const named = (wanted) => controls.find(({ name }) => name === wanted);
const requestTo = (path, format, parts) => ({ path, format, parts, key: byId("key").value.trim() });
const showAtFault = (error) => showError(error, named(error.field));

/** `read` as it is typed, with each workbook's sheet. Text that is no JSON is left for the service to refuse. */
function readOptions() {
  const [typed = "{}"] = named("read").read();
  try {
    const options = JSON.parse(typed);
    for (const { name, sheet } of tables().filter((table) => table.sheet())) {
      options[name] = { sheet: sheet(), ...options[name] };
    }
    return options;
  } catch {
    return typed;
  }
}

function reportRequest() {
  const read = readOptions();
  const parts = controls.flatMap((control) => control.read().map((value) => [control.name, value]));
  const options = Object.keys(read ?? {}).length ? [["read", typeof read === "string" ? read : JSON.stringify(read)]] : [];
  return requestTo(analysis.path, "html", [...parts.filter(([name]) => name !== "read"), ...options]);
}

function listAnalyses() {
  for (const group of new Set(analyses.map(({ group }) => group))) {
    const options = analyses.filter((one) => one.group === group).map(({ summary, path }) => new Option(summary, path));
    byId("analysis").append(element("optgroup", { label: group }, ...options));
  }
}

/** Values carry over by their field's name, so that one model can go through several analyses. */
function chooseAnalysis() {
  const before = controls.filter((control) => control.read().length);
  for (const { name, read, sheet } of controls) if (!unshown.has(name)) kept.set(name, [read(), sheet?.()]);
  unshown.clear();
  running?.abort();
  analysis = analyses.find(({ path }) => path === byId("analysis").value);
  layOut(analysis.fields.map(controlFor));
  for (const { name, node, read, write } of controls) {
    const [values = [], sheet] = kept.get(name) ?? [];
    write(values, sheet);
    if (read().length < values.length) unshown.add(name);
    node.oninput = () => unshown.delete(name);
  }
  const lost = before.filter(({ name, read }) => named(name)?.read().length !== read().length);
  const names = lost.map(({ name }) => labelOf(name)).join(", ");
  byId("lost").textContent = lost.length ? `This analysis does not take what you gave as: ${names}.` : "";
  showValues();
}

function layOut(all) {
  controls = all;
  const prominent = all.filter(({ name, required }) => required || name in analysis.example);
  const main = new Set([tables()[0], named("formula"), ...tables(), ...prominent].filter(Boolean));
  controls = [...new Set([...main, ...all])];
  focused = controls.find(takesColumns);
  byId("about").replaceChildren(...prose(analysis.about));
  byId("main-fields").replaceChildren(...[...main].map(({ node }) => node));
  byId("optional-fields").replaceChildren(...controls.slice(main.size).map(({ node }) => node));
  for (const table of tables()) table.body.addEventListener("contentchange", () => describe(table));
  for (const control of controls.filter(takesColumns)) control.input.onfocus = () => (focused = control);
  named("read").input.onchange = () => tables().forEach(describe);
  if (named("formula")) named("formula").input.placeholder = "y ~ x + g";
}

/** No value that will be sent stays out of sight. */
function showValues() {
  byId("options").open ||= controls.some(({ node, read }) => byId("options").contains(node) && read().length);
  clearErrors(form);
  refresh();
}

async function useExample() {
  const hasValues = controls.some(({ read }) => read().length) || [...kept.values()].some(([values]) => values.length);
  if (edited && hasValues && !confirm("Replace your files and fields with the example?")) return;
  const example = await exampleOf(analysis);
  const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  kept.clear();
  unshown.clear();
  for (const { name, kind, write } of controls) {
    write(name in example ? (kind === "table" ? [example[name]] : [example[name]].flat()).map(asText) : []);
  }
  edited = false;
  byId("lost").textContent = "";
  showValues();
}

async function describe(table) {
  clearErrors(table.node);
  const [content] = table.read();
  if (!content) return;
  const options = readOptions()?.[table.name];
  const mine = (table.reading = Symbol());
  const isCurrent = () => table.node.isConnected && table.read()[0] === content && table.reading === mine;
  table.size.textContent = "Reading…";
  try {
    const parts = [["data", content], ...(options ? [["read", JSON.stringify({ data: options })]] : [])];
    const reply = JSON.parse(await (await send(requestTo("columns", "json", parts))).text());
    if (isCurrent()) showColumns(table, reply, (name) => addColumn(focused, name));
  } catch (error) {
    if (!isCurrent()) return;
    table.size.textContent = "";
    table.columns.replaceChildren();
    error.message = error.message.replace(/`(read\.)?data\b/g, `\`$1${table.name}`); // /columns knows no other name
    showError(error, table);
  }
}

async function run(event) {
  event.preventDefault();
  clearErrors(form);
  // This is now the model to carry over, so a family from before it must not come back.
  for (const name of KIND_OF_MODEL.filter((name) => !named(name))) kept.delete(name);
  const [request, start] = [reportRequest(), Date.now()];
  let progress;
  const tick = () => showProgress(progress, Math.floor((Date.now() - start) / 1000));
  const clock = setInterval(tick, 250);
  setRunning(new AbortController());
  tick();
  try {
    const reply = await send(request, { signal: running.signal, onProgress: (latest) => (progress = latest) });
    showReport(await reply.text(), request, showAtFault);
  } catch (error) {
    if (error.name !== "AbortError") showAtFault(error);
  } finally {
    clearInterval(clock);
    setRunning(undefined);
  }
}

function setRunning(controller) {
  const hadFocus = [byId("run"), byId("cancel")].includes(document.activeElement);
  running = controller;
  byId("run").disabled = Boolean(running);
  byId("cancel").hidden = byId("progress").hidden = !running;
  byId("status").textContent = "";
  if (hadFocus) byId(running ? "cancel" : "run").focus(); // else a keyboard's user starts again from the top
  refresh();
}

function showProgress({ done, total } = {}, seconds) {
  if (done) byId("progress").value = done / total;
  else byId("progress").removeAttribute("value");
  const parts = done ? `${done.toLocaleString("en")} of ${total.toLocaleString("en")} parts` : "Working";
  byId("status").textContent = seconds ? `${parts}, ${seconds} s` : `${parts}…`;
}

function refresh() {
  byId("curl").textContent = curlCommand(compareReport(reportRequest(), { running: Boolean(running) }));
  byId("copy").textContent = "Copy";
}

/** The clipboard needs HTTPS or localhost. Elsewhere the command is left selected, for the user to copy. */
async function copyCommand() {
  getSelection().selectAllChildren(byId("curl"));
  await navigator.clipboard?.writeText(byId("curl").textContent);
  byId("copy").textContent = navigator.clipboard ? "Copied" : "Selected";
}

function retryWithKey() {
  clearErrors(byId("key").parentElement);
  tables().forEach(describe);
}

form.addEventListener("submit", run);
form.addEventListener("input", ({ target }) => (edited ||= ![byId("analysis"), byId("key")].includes(target)));
form.addEventListener("input", refresh);
form.addEventListener("contentchange", refresh);
byId("analysis").addEventListener("change", chooseAnalysis);
byId("example").addEventListener("click", useExample);
byId("cancel").addEventListener("click", () => running.abort());
byId("copy").addEventListener("click", copyCommand);
byId("key").addEventListener("change", retryWithKey);
listAnalyses();
chooseAnalysis();

// The page's state, and what each action does to it.

import { analysesOf } from "./analyses.js";
import { showColumns } from "./columns.js";
import { controlFor } from "./controls.js";
import { curlCommand } from "./curl.js";
import { byId, element, prose } from "./dom.js";
import { clearErrors, controlAtFault, showError } from "./errors.js";
import { send } from "./service.js";

const form = byId("request");
const analyses = analysesOf(await (await fetch("openapi.json")).json());
let analysis;
let controls = [];
let running;

const tables = () => controls.filter(({ kind }) => kind === "table");
const formula = () => controls.find(({ name }) => name === "formula");
const requestTo = (path, parts) => ({ url: new URL(path, location.href), parts, key: byId("key").value.trim() });

function reportRequest() {
  const parts = controls.flatMap((control) => control.read().map((value) => [control.name, value]));
  return requestTo(`${analysis.path}?format=html`, parts);
}

function listAnalyses() {
  for (const group of new Set(analyses.map(({ group }) => group))) {
    const options = analyses.filter((one) => one.group === group).map(({ summary, path }) => new Option(summary, path));
    byId("analysis").append(element("optgroup", { label: group }, ...options));
  }
}

/** The first table and the formula carry over, so that one model can go through several analyses. */
function chooseAnalysis() {
  const kept = { table: tables()[0]?.read() ?? [], formula: formula()?.read() ?? [] };
  running?.abort();
  analysis = analyses.find(({ path }) => path === byId("analysis").value);
  controls = analysis.fields.map(controlFor);
  const prominent = controls.filter(({ name, required }) => required || name in analysis.example);
  const main = new Set([tables()[0], formula(), ...tables(), ...prominent]);
  controls = [...new Set([...main, ...controls])];
  byId("about").replaceChildren(...prose(analysis.about));
  byId("main-fields").replaceChildren(...[...main].map(({ node }) => node));
  byId("optional-fields").replaceChildren(...controls.slice(main.size).map(({ node }) => node));
  for (const table of tables()) table.body.addEventListener("contentchange", () => describe(table));
  formula().input.placeholder = "y ~ x + g";
  formula().write(kept.formula);
  tables()[0].write(kept.table);
  clearErrors(form);
  byId("report").classList.add("stale");
}

function useExample() {
  clearErrors(form);
  for (const { name, kind, write } of controls) {
    const value = analysis.example[name] ?? [];
    write(kind === "table" && name in analysis.example ? [JSON.stringify(value)] : [value].flat().map(String));
  }
  showCommand();
}

async function describe(table) {
  clearErrors(table.node);
  const [content] = table.read();
  if (!content) return;
  const isCurrent = () => table.node.isConnected && table.read()[0] === content;
  table.size.textContent = "Reading…";
  try {
    const reply = await send(requestTo("columns", [["data", content]]));
    if (isCurrent()) showColumns(table, JSON.parse(reply));
  } catch (error) {
    if (!isCurrent()) return;
    table.size.textContent = "";
    showError(error, table);
  }
}

async function run(event) {
  event.preventDefault();
  clearErrors(form);
  running = new AbortController();
  showRunning(true);
  try {
    showReport(await send(reportRequest(), { signal: running.signal, onProgress: showProgress }));
  } catch (error) {
    if (error.name !== "AbortError") showError(error, controlAtFault(error, controls));
  } finally {
    showRunning(false);
  }
}

function showRunning(busy) {
  byId("run").disabled = busy;
  byId("cancel").hidden = byId("progress").hidden = !busy;
  byId("progress").removeAttribute("value");
  byId("status").textContent = busy ? "Working…" : "";
  if (busy) {
    byId("report").classList.add("stale");
    byId("save").hidden = true;
  }
}

function showProgress({ done, total }) {
  byId("progress").value = done / total;
  byId("status").textContent = `${Math.floor((100 * done) / total)}%`;
}

function showReport(html) {
  URL.revokeObjectURL(byId("save").href);
  Object.assign(byId("save"), { href: URL.createObjectURL(new Blob([html], { type: "text/html" })), hidden: false });
  Object.assign(byId("report"), { srcdoc: html, className: "", hidden: false });
  byId("welcome").hidden = true;
  byId("report").scrollIntoView({ block: "nearest" });
}

function showCommand() {
  byId("curl").textContent = curlCommand(reportRequest());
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
form.addEventListener("input", showCommand);
form.addEventListener("contentchange", showCommand);
byId("analysis").addEventListener("change", chooseAnalysis);
byId("example").addEventListener("click", useExample);
byId("cancel").addEventListener("click", () => running.abort());
byId("copy").addEventListener("click", copyCommand);
byId("key").addEventListener("change", retryWithKey);
listAnalyses();
chooseAnalysis();

// The report on show, the request behind it, and the same result in other formats.

import { byId, element } from "./dom.js";
import { send } from "./service.js";

const FILES = { Excel: "xlsx", CSV: "csv", Parquet: "parquet", JSON: "json", Text: "text" };
let shown; // the parts as the form had them, and the request that repeats the report

const sameParts = (one, other) =>
  one.length === other.length && one.every(([name, value], at) => name === other[at][0] && value === other[at][1]);

export function showReport(html, request, onError) {
  // Where the service drew a seed, only that one gives these numbers again.
  const seed = html.match(/^<meta name="seed" content="(\d+)">$/m)?.[1];
  const drawn = seed && !request.parts.some(([name]) => name === "seed") ? [["seed", seed]] : [];
  shown = { asked: request, repeat: { ...request, parts: [...request.parts, ...drawn] } };
  const savers = [
    ["Report", "report.html", async () => new Blob([html], { type: "text/html" })],
    ...Object.entries(FILES).map(([label, format]) => [label, fileName(request, format), () => inFormat(format)]),
  ];
  if (request.parts.some(([name, value]) => name === "include" && value === "model")) {
    savers.push(["Model", "model.json", async () => modelOf(await inFormat("json"))]);
  }
  byId("formats").replaceChildren(...savers.map((saver) => saveButton(...saver, onError)));
  Object.assign(byId("report"), { srcdoc: html, hidden: false });
  byId("welcome").hidden = true;
  byId("report").scrollIntoView({ block: "nearest" });
}

/** Marks the report as old unless it answers this request. Returns the request that a command should make. */
export function compareReport(request, { running }) {
  const current = shown?.asked.path === request.path && sameParts(shown.asked.parts, request.parts);
  byId("report").classList.toggle("stale", running || !current);
  byId("save").hidden = running || !current;
  byId("old").hidden = running || current || !shown;
  return current ? { ...shown.repeat, key: request.key } : request;
}

const fileName = ({ path }, format) => `${path.replace("/", "-")}.${format === "text" ? "txt" : format}`;
const inFormat = (format) => send({ ...shown.repeat, format, key: byId("key").value.trim() });

async function modelOf(reply) {
  // A level may be an integer that JavaScript would round.
  const exact = (key, value, context) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) ? JSON.rawJSON(context.source) : value;
  return new Blob([JSON.stringify(JSON.parse(await reply.text(), exact).model)], { type: "application/json" });
}

function saveButton(label, name, content, onError) {
  const button = element("button", { type: "button", name: label.toLowerCase(), title: `Save as ${name}` }, label);
  button.onclick = async () => {
    button.disabled = true;
    try {
      const link = element("a", { href: URL.createObjectURL(await content()), download: name });
      link.click();
      setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
    } catch (error) {
      onError(error);
    } finally {
      button.disabled = false;
    }
  };
  return button;
}

// Calls to the service.

export class Refusal extends Error {
  constructor({ code, detail, field }) {
    super(detail);
    Object.assign(this, { code, field });
  }
}

export const urlOf = ({ path, format }) => new URL(`${path}?format=${format}`, location.href);

/** The reply as a Blob, whether it comes at once or, with `onProgress`, at the end of a stream. */
export async function send({ path, format, parts, key }, { signal, onProgress } = {}) {
  const body = new FormData();
  for (const [name, value] of parts) {
    if (value instanceof File) await requireUnchanged(name, value);
    body.append(name, value);
  }
  const headers = { ...(onProgress && { Accept: "text/event-stream, */*" }), ...(key && { Authorization: `Bearer ${key}` }) };
  const response = await fetch(urlOf({ path, format }), { method: "POST", body, headers, signal });
  const type = response.headers.get("content-type") ?? "";
  if (type.startsWith("application/problem+json")) throw new Refusal(await response.json());
  if (!response.ok) throw new Error(`HTTP status ${response.status}`);
  if (!type.startsWith("text/event-stream")) return response.blob();

  for await (const { name, data } of events(response)) {
    if (name === "progress") onProgress(JSON.parse(data));
    if (name === "error") throw new Refusal(JSON.parse(data));
    if (name === "result") return new Blob([data]);
  }
  throw new Error("the reply was cut short");
}

/** A browser will not read a file that has changed since it was chosen, and `fetch` does not say why. */
async function requireUnchanged(field, file) {
  try {
    await file.slice(0, 1).arrayBuffer();
  } catch {
    throw new Refusal({ detail: "The file has changed or moved since you chose it. Choose it again.", field });
  }
}

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const blocks = (unfinished + chunk.value).split("\n\n");
    unfinished = blocks.pop();
    for (const block of blocks) {
      const [name, ...data] = block.split("\n").map((line) => line.replace(/^\w+: ?/, ""));
      yield { name, data: data.join("\n") };
    }
  }
}

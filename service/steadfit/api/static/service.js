// Calls to the service.

export class Refusal extends Error {
  constructor({ code, detail }) {
    super(detail);
    this.code = code;
  }
}

/** The text of the reply, whether it comes at once or at the end of a stream. */
export async function send({ url, parts, key }, { signal, onProgress } = {}) {
  const body = new FormData();
  for (const [name, value] of parts) body.append(name, value);
  const headers = { Accept: "text/event-stream, */*", ...(key && { Authorization: `Bearer ${key}` }) };
  const response = await fetch(url, { method: "POST", body, headers, signal });
  const type = response.headers.get("content-type") ?? "";
  if (type.startsWith("application/problem+json")) throw new Refusal(await response.json());
  if (!response.ok) throw new Error(`HTTP status ${response.status}`);
  if (!type.startsWith("text/event-stream")) return response.text();

  for await (const { name, data } of events(response)) {
    if (name === "progress") onProgress(JSON.parse(data));
    if (name === "error") throw new Refusal(JSON.parse(data));
    if (name === "result") return data;
  }
  throw new Error("the reply was cut short");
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

// The analyses, their fields and their examples, as the OpenAPI document gives them.

// The README's walkthrough is too long for the OpenAPI document, so it is a file of its own.
const LONG_EXAMPLES = { "robust-total": "static/business_survey.json" };
const OF_TERMS = ["formula", "reduced_formula", "hypotheses", "keep", "derived"];

export async function exampleOf({ path, example }) {
  return path in LONG_EXAMPLES ? (await fetch(LONG_EXAMPLES[path])).json() : example;
}

export function analysesOf(openapi) {
  const resolve = (schema) =>
    schema.$ref ? { ...openapi.components.schemas[schema.$ref.split("/").pop()], ...schema } : schema;

  return Object.entries(openapi.paths)
    .filter(([, { post }]) => post && post.operationId !== "describe_table")
    .map(([path, { post }]) => {
      const { content } = post.requestBody;
      const form = resolve(content["multipart/form-data"].schema);
      const json = resolve(content["application/json"].schema);
      const fields = Object.entries(form.properties).map(([name, schema]) => ({
        name,
        description: resolve(json.properties[name]).description, // the form's lists the file formats for every table
        required: form.required.includes(name),
        ofTerms: OF_TERMS.includes(name),
        ...inputFor(resolve(schema), resolve),
      }));
      return {
        path: path.slice(1), // relative, so that the page also works under a proxy's prefix
        group: post.tags[0],
        summary: post.summary,
        about: form.description,
        example: content["application/json"].example,
        fields,
      };
    });
}

function inputFor(schema, resolve) {
  if (schema.format === "binary") return { kind: "table" };
  if (schema.type === "object") return { kind: schema.properties?.format_version ? "file" : "text" };
  if (schema.type === "boolean") return { kind: "choice", choices: ["true", "false"] };
  if (schema.enum) return { kind: "choice", choices: schema.enum };
  if (schema.type !== "array") return { kind: schema["x-column"] ? "column" : "text" };
  const item = resolve(schema.items);
  const choices = item.enum ?? (item.const && [item.const]);
  return choices ? { kind: "choices", choices } : { kind: "lines", ofColumns: item["x-column"] };
}

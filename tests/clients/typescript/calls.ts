// Calls every endpoint with no cast, and prints each path that it calls.

import assert from "node:assert/strict";
import createClient from "openapi-fetch";
import { asForm } from "./form.js";
import type { components, paths } from "./steadfit.js";

type Schemas = components["schemas"];

const client = createClient<paths>({ baseUrl: process.argv[2] });
client.use({ onRequest: ({ schemaPath }) => console.log(schemaPath) });

async function ok<Data>(call: Promise<{ data?: Data; error?: Schemas["Problem"] }>): Promise<Data> {
  const { data, error } = await call;
  assert.ok(data, error?.detail);
  return data;
}

const x = [4, 12, 8, 20, 6, 15, 9, 18, 3, 25, 10, 13];
const y = [41, 129, 78, 215, 56, 190, 101, 172, 33, 263, 88, 146];
const g = x.map((_, row) => "abc"[row % 3]);
const data: Schemas["Table"] = { x, y, g };
const file = new Blob(["x,y,g\n", ...x.map((_, row) => `${x[row]},${y[row]},${g[row]}\n`)]);
const formula = "y ~ x";

assert.equal((await ok(client.GET("/health"))).status, "ok");
assert.equal((await ok(client.GET("/ready"))).status, "ok");

const table = await ok(client.POST("/columns", { body: { data: file }, bodySerializer: asForm }));
assert.deepEqual(table.columns.map(({ kind }) => kind), ["number", "number", "text"]);

const fit = await ok(client.POST("/fit/ols", { body: { data, formula, include: ["model"] } }));
const uploaded = await ok(
  client.POST("/fit/ols", { body: { data: file, formula, include: ["model"] }, bodySerializer: asForm }),
);
assert.deepEqual(uploaded, fit);

const new_data = [{ x: 7 }];
const direct = await ok(client.POST("/predict-interval", { body: { data, formula, new_data } }));
const stored = await ok(client.POST("/predict-interval", { body: { model: fit.model, new_data } }));
const storedByForm = await ok(
  client.POST("/predict-interval", { body: { model: fit.model, new_data: new Blob(["x\n7\n"]) }, bodySerializer: asForm }),
);
assert.deepEqual(stored.predictions, direct.predictions);
assert.deepEqual(storedByForm.predictions, direct.predictions);

const checks = await ok(client.POST("/diagnostics", { body: { data, formula } }));
assert.equal(checks.observations?.row.length, x.length);

const selection = await ok(client.POST("/select", { body: { data, formula: "y ~ x + g", criterion: "bic" } }));
assert.ok(selection.selected.terms.includes("x"));

const smooth = await ok(client.POST("/smooth", { body: { data, formula, at: [5, 10] } }));
assert.equal(smooth.curve.fitted.length, 2);

const family: Schemas["Family"] = "poisson";
assert.equal((await ok(client.POST("/fit/glm", { body: { data, formula, family } }))).link, "log");

const many = await ok(client.POST("/fit/many", { body: { data, formula, by: ["g"], p_adjust: "holm" } }));
assert.deepEqual(many.fits.groups.g, ["a", "b", "c"]);

const population_totals = { g: ["a", "b", "c"], n: [40, 50, 30], x: [470, 640, 410] };
const survey = { sample: data, population_totals, count: "n", formula, domain: "g" };
assert.equal((await ok(client.POST("/robust-total", { body: survey }))).population_size, 120);
assert.equal((await ok(client.POST("/small-area", { body: { ...survey, mse: "none" } }))).domains.length, 3);

const weighted = { sample: { x, y, g, w: x.map(() => 10) }, variables: ["y"], weights: "w", domains: ["g"] };
assert.equal((await ok(client.POST("/survey-estimate", { body: weighted }))).estimates[0].variable, "y");

const areas = { data: { x, y, v: x.map(() => 50) }, formula, sampling_variance: "v" };
assert.equal((await ok(client.POST("/fay-herriot", { body: areas }))).domains.length, x.length);

const study = { population: data, formula, strata: "g", sample_size: { a: 2, b: 3, c: 2 }, replicates: 5, seed: 1 };
assert.equal((await ok(client.POST("/simulate", { body: study }))).seed, 1);

const { error } = await client.POST("/fit/ols", { body: { data, formula: "y ~ z" } });
assert.equal(error?.code, "unknown_column");

// @ts-expect-error: the compiler knows the families
const unknownFamily = await client.POST("/fit/glm", { body: { data, formula, family: "normal" } });
assert.equal(unknownFamily.error?.status, 422);

// Swagger UI fills each field of a form with a made-up value, such as "string", and sends it. This leaves them blank.
const blankForms = () => ({
  afterLoad({ fn }) {
    const sample = fn.getSampleSchema;
    fn.getSampleSchema = (schema, mediaType, ...rest) =>
      mediaType === false ? undefined : sample(schema, mediaType, ...rest);
  },
});

const spec = await (await fetch("openapi.json")).json();

SwaggerUIBundle({
  // The service is wherever this page is, even behind a proxy that strips a prefix and does not say so.
  spec: { ...spec, servers: [{ url: new URL(".", location).href.replace(/\/$/, "") }] },
  dom_id: "#docs",
  deepLinking: true,
  tryItOutEnabled: true,
  defaultModelsExpandDepth: 0,
  validatorUrl: null,
  plugins: [blankForms],
});

// Swagger UI fills each field of a form with a made-up value, such as "string", and sends it. This leaves them blank.
const blankForms = () => ({
  afterLoad({ fn }) {
    const sample = fn.getSampleSchema;
    fn.getSampleSchema = (schema, mediaType, ...rest) =>
      mediaType === false ? undefined : sample(schema, mediaType, ...rest);
  },
});

SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#docs",
  deepLinking: true,
  tryItOutEnabled: true,
  defaultModelsExpandDepth: 0,
  validatorUrl: null,
  plugins: [blankForms],
});

// Swagger UI fills each field of a form with a made-up value, such as "string", and sends it. This leaves them blank.
const blankForms = () => ({
  afterLoad({ fn }) {
    const sample = fn.getSampleSchema;
    fn.getSampleSchema = (schema, mediaType, ...rest) =>
      mediaType === false ? undefined : sample(schema, mediaType, ...rest);
  },
});

// It also keeps what was typed for one media type as the body of the next, where it makes no sense.
const freshBodies = () => ({
  statePlugins: {
    oas3: {
      wrapActions: {
        setRequestContentType: (original, { oas3Actions, oas3Selectors }) => (change) => {
          const { pathMethod } = change;
          const before = oas3Selectors.requestContentType(...pathMethod);
          if (before && before !== change.value) {
            oas3Actions.setRetainRequestBodyValueFlag({ value: false, pathMethod });
            oas3Actions.setRequestBodyValue({ value: undefined, pathMethod });
          }
          return original(change);
        },
      },
    },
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
  plugins: [blankForms, freshBodies],
});

// Writes steadfit.ts from an OpenAPI file. The stock command would type uploads as strings; here they are Blobs.

import { readFileSync, writeFileSync } from "node:fs";
import openapiTS, { astToString } from "openapi-typescript";
import ts from "typescript";

const transform = (schema) => (schema.format === "binary" ? ts.factory.createTypeReferenceNode("Blob") : undefined);
writeFileSync("steadfit.ts", astToString(await openapiTS(readFileSync(process.argv[2]), { transform })));

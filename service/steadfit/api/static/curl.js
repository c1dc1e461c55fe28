// A request as a command for a POSIX shell.

import { urlOf } from "./service.js";

const shellQuote = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** The key itself stays out of the command, which people paste and share. */
export function curlCommand({ parts, key, ...request }) {
  const lines = [`curl --fail-with-body ${shellQuote(urlOf(request).href)} -o report.html`];
  if (key) lines.push('-H "Authorization: Bearer $STEADFIT_API_KEY"');
  return [...lines, ...parts.map(formArgument)].join(" \\\n  ");
}

// -F gives `;`, `,`, `@` and `<` meanings of its own, so text goes by --form-string and file names in double quotes.
function formArgument([name, value]) {
  if (typeof value === "string") return `--form-string ${shellQuote(`${name}=${value}`)}`;
  return `-F ${shellQuote(`${name}=@"${value.name.replace(/["\\]/g, "\\$&")}"`)}`;
}

// Strings become text nodes here and are never parsed, so a column's name cannot become markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// Backticks are no markup within a caller's quoted text, nor in the advice on where to type them.
const LITERAL_OR_CODE = /(?<!\w)'.*?'(?!\w)|in backticks: .*|`([^`]+)`/g;

/** The nodes of a description or message, with its `quoted` parts as code. */
export function prose(text) {
  const nodes = [];
  let start = 0;
  for (const match of [...text.matchAll(LITERAL_OR_CODE)].filter((found) => found[1])) {
    nodes.push(text.slice(start, match.index), element("code", {}, match[1]));
    start = match.index + match[0].length;
  }
  return [...nodes, text.slice(start)];
}

/** A field's name as its label. */
export const labelOf = (name) => name.replaceAll("_", " ").replace(/^./, (letter) => letter.toUpperCase());

// Errors, each shown beside the field that it concerns.

import { byId, prose } from "./dom.js";
import { Refusal } from "./service.js";

/** `control` is where the error goes, unless it is about the key. Without one, it goes above the Run button. */
export function showError(error, control) {
  const place = error.code === "unauthorized" ? { input: byId("key"), error: byId("key-error") } : control;
  const node = place?.error ?? byId("run-error");
  node.replaceChildren(...prose(wording(error)));
  place?.input.setAttribute("aria-invalid", "true");
  node.closest("details")?.setAttribute("open", "");
  node.scrollIntoView({ block: "nearest" });
}

export function clearErrors(within) {
  for (const node of within.querySelectorAll(".error")) node.replaceChildren();
  for (const node of within.querySelectorAll("[aria-invalid]")) node.removeAttribute("aria-invalid");
}

/** The first field that a refusal names. For an unknown column, the field in which it was typed. */
export function controlAtFault(error, controls) {
  if (!(error instanceof Refusal)) return undefined;
  const names = [...error.message.matchAll(/`(\w+)`|^In '(\w+)|\b(formula)\b/g)].map((match) => match.slice(1).join(""));
  const unknown = error.code === "unknown_column" && error.message.match(/no column '(.*?)'\./)?.[1];
  const typed = unknown ? controls.filter(({ kind }) => kind === "column" || kind === "text") : [];
  return (
    typed.find(({ input }) => input.value.trim() === unknown) ??
    typed.find(({ input }) => input.value.includes(unknown)) ??
    names.map((name) => controls.find((control) => control.name === name)).find(Boolean)
  );
}

function wording(error) {
  if (error.code === "unauthorized") return "This service needs its API key. Enter it here.";
  return error instanceof Refusal ? error.message : `The request did not get through (${error.message}).`;
}

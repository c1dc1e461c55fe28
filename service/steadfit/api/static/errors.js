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

function wording(error) {
  if (error.code !== "unauthorized") {
    return error instanceof Refusal ? error.message : `The request did not get through (${error.message}).`;
  }
  return byId("key").value.trim() ? "That is not this service's API key." : "This service needs its API key. Enter it here.";
}

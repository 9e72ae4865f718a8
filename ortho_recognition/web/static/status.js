// The lines at the foot of the window: what was just done, and what is wrong.

import { byId, setText } from "./elements.js";

const READING_MS = 5000;
const READING_MS_A_CHARACTER = 50;
const troubles = new Map();
let clearing;

export const sentence = (text) => text && `${text[0].toUpperCase()}${text.slice(1)}${text.endsWith(".") ? "" : "."}`;

// `kind` is "done", "refused" or "working". Only the last stays until something else is said.
export function say(text, kind) {
  clearTimeout(clearing);
  Object.assign(byId("message"), { textContent: kind === "working" ? text : sentence(text), className: kind });
  if (kind === "working" || !text) return;
  clearing = setTimeout(say, READING_MS + READING_MS_A_CHARACTER * text.length, "", "done");
}

// Each source of trouble has its own words, which stay until it takes them back with an empty text.
export function trouble(source, text) {
  troubles.set(source, text);
  // Trouble with the robot itself explains the rest.
  setText(byId("trouble"), troubles.get("robot") || [...new Set(troubles.values())].filter(Boolean).join(" "));
}

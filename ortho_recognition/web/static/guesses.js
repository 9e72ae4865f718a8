// The guesses at the selected object's name, each of which one tap or key teaches.

import { actionButton, byId, element, percent, setText, showList } from "./elements.js";
import { selectedId, teachSelected } from "./panel.js";
import { asked, questionAbout } from "./questions.js";
import { sentence } from "./status.js";

const OFFERED = 3;
const READING_MS = 300; // a key that comes sooner was meant for the guesses before these
let shown = { id: null };

function offers({ category, confidence, suggestions, suggestion_scores }) {
  const guessed = suggestions.map((name, rank) => ({ name, label: `${name}?`, score: suggestion_scores[rank] }));
  const doubted = category ? [{ name: category, label: `Yes, ${category}`, score: confidence }] : [];
  return [...doubted, ...guessed.filter(({ name }) => name !== category)].slice(0, OFFERED);
}

function offerButton({ name, label, score, key }) {
  const accept = () => performance.now() - shown.at > READING_MS && teachSelected(name);
  const button = actionButton(label, accept, { ariaKeyShortcuts: key, ariaLabel: `Teach as ${name}` });
  button.prepend(element("kbd", {}, key));
  button.append(element("small", {}, percent(score)));
  return button;
}

// Guesses stay as they were first shown, under the finger and after the object has left, until the memory changes.
function showGuesses() {
  if (shown.id !== selectedId) shown = { id: selectedId };
  const question = questionAbout(selectedId);
  if (!shown.isFinal) {
    const offered = question ? offers(question).map((offer, rank) => ({ ...offer, key: String(rank + 1) })) : [];
    const keyOf = ({ key, label }) => `${selectedId} ${key} ${label}`;
    const signature = offered.map(keyOf).join();
    const at = signature === shown.signature ? shown.at : performance.now();
    shown = { id: selectedId, signature, at, isFinal: question?.suggestions.length > 0 };
    showList(byId("guesses"), offered, keyOf, offerButton);
  }
  const waiting = asked.suggestions_pending ? "Working out some guesses…" : "";
  const trouble = question ? sentence(asked.suggestions_problem) || waiting : "";
  setText(byId("guess-note"), shown.isFinal ? "These are only guesses. Pick one to teach it." : trouble);
}

export function renewGuesses() {
  shown.isFinal = false;
  showGuesses();
}

document.addEventListener("questions", showGuesses);
document.addEventListener("selection", showGuesses);

// Outside the fields, a digit accepts its guess, and a letter begins a name of the teacher's own.
document.addEventListener("keydown", (event) => {
  if (event.target.matches("input") || event.ctrlKey || event.altKey || event.metaKey || byId("question").open) return;
  const offered = [...byId("guesses").children].find((button) => button.ariaKeyShortcuts === event.key);
  if (offered && !event.repeat) offered.click();
  else if (/^\p{L}$/u.test(event.key) && byId("panel").contains(event.target)) byId("name").focus();
});

// The selected object: what the robot makes of it, and the field that names it.

import { acting, actionButton, byId, element, percent, setText, showList } from "./elements.js";
import { showLessons } from "./lessons.js";
import { call, change } from "./robot.js";
import { say, sentence } from "./status.js";

const QUICK_PICKS = 6;
const SCORES = 3;
const LOOK_AGAIN_MS = 1000;
const CONTENDER = 0.2; // a score at which another name may rest on a wrong lesson of this very object
const recentNames = [];
const taughtIds = new Set();
let knownNames = [];
let seen = null;
let looking;
let latestLook = 0;

export let selectedId = null;

function showPicks() {
  const recent = recentNames.filter((name) => knownNames.includes(name));
  const names = [...new Set([...seen.categories, ...recent, ...knownNames])].slice(0, QUICK_PICKS);
  const fill = (name) => {
    byId("name").value = name;
    byId("teach").focus({ preventScroll: true });
  };
  showList(byId("picks"), names, String, (name) => element("button", { onclick: () => fill(name) }, name));
}

function scoreLine(category) {
  const reject = () => change("reject", { object_id: selectedId, category }, `Noting that it is not '${category}'`);
  const button = actionButton("It is not", reject, { ariaLabel: `It is not ${category}` });
  return element("div", { className: "line" }, element("span", {}, category), element("meter"), element("output"), button);
}

function showAnswer() {
  const guess = seen.scores[0] >= CONTENDER ? `unknown, most like ${seen.categories[0]}` : "unknown";
  setText(byId("selected"), `Object ${selectedId}: ${seen.category || guess}`);
  setText(byId("hint"), seen.in_view ? "In view." : "It has left the view, but can still be taught.");
  Object.assign(byId("portrait"), { src: `data:image/png;base64,${seen.picture}`, hidden: false });
  Object.assign(byId("views"), { src: `data:image/png;base64,${seen.views}`, hidden: false });
}

function showEvidence() {
  showList(byId("scores"), seen.categories.slice(0, SCORES), String, scoreLine, (line, category) => {
    const score = seen.scores[seen.categories.indexOf(category)];
    line.children[1].value = score;
    setText(line.children[2], percent(score));
  });
  showLessons(byId("nearest"), seen.nearest);
}

// A routine look leaves the buttons where they are while the pointer is among them.
export async function lookAtSelected(isRoutine = false) {
  if (selectedId === null) return;
  clearTimeout(looking);
  const look = ++latestLook;
  const response = await call("inspect", { object_id: selectedId });
  if (look !== latestLook) return;
  looking = setTimeout(lookAtSelected, LOOK_AGAIN_MS, response.success || isRoutine);
  if (!response.success) return setText(byId("hint"), sentence(response.message));
  const isFirst = seen === null;
  seen = response;
  showAnswer();
  if (isFirst || !isRoutine) showPicks();
  if (isFirst || !isRoutine || !document.querySelector("#scores:hover, #nearest:hover")) showEvidence();
}

export function select(id, focused = "name") {
  if (id !== selectedId) {
    [selectedId, seen] = [id, null];
    setText(byId("selected"), `Object ${id}`);
    byId("portrait").hidden = byId("views").hidden = byId("keep-both").hidden = true;
    for (const list of ["picks", "scores", "nearest"]) byId(list).replaceChildren();
  }
  byId("details").hidden = false;
  byId(focused).focus();
  document.dispatchEvent(new Event("selection"));
  lookAtSelected();
}

export function offerNames(names) {
  knownNames = names;
  showList(byId("names"), names, String, (value) => element("option", { value }));
  if (seen) showPicks();
}

// A correction cannot tell an object from its double, so the teacher may turn it into a plain lesson.
function offerToKeepBoth(lesson, change_id) {
  byId("keep-both").hidden = lesson.object_id !== selectedId;
  acting(byId("keep-both"), async () => {
    if (await change("undo_change", { change_id }, "Keeping both")) await change("teach", lesson, "Keeping both");
    byId("keep-both").hidden = true;
    byId("name").focus({ preventScroll: true });
  });
}

// Resolves to whether the robot took the lesson.
export async function teachSelected(category) {
  const [lesson, name] = [{ object_id: selectedId, category }, category.trim().toLowerCase()];
  byId("keep-both").hidden = true;
  const { categories = [], scores } = seen ?? (await call("inspect", { object_id: selectedId }));
  const isContested = categories.some((other, rank) => other !== name && scores[rank] >= CONTENDER);
  const done = await change(isContested ? "correct" : "teach", lesson, `Teaching '${name}'`);
  if (!done) return false;
  const isFirstLesson = !taughtIds.has(lesson.object_id);
  if (isFirstLesson && isContested && done.message.includes("and retracted")) offerToKeepBoth(lesson, done.change_id);
  taughtIds.add(lesson.object_id);
  recentNames.unshift(name);
  // A round waits while there is a retraction to decide on.
  if (byId("keep-both").hidden) document.dispatchEvent(new CustomEvent("taught", { detail: lesson.object_id }));
  return true;
}

// The field is emptied at once, for the next object's name, and gets its text back if the lesson is refused.
acting(byId("teach"), async () => {
  const field = byId("name");
  const typed = field.value;
  field.focus({ preventScroll: true });
  if (!typed.trim()) return say("type or pick a name first", "refused");
  field.value = "";
  if (!(await teachSelected(typed))) field.value ||= typed;
});

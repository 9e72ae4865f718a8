// A round through the unknown and doubted objects, in the robot's order.

import { acting, byId, counted, setText } from "./elements.js";
import { select, selectedId } from "./panel.js";
import { asked, refreshQuestions } from "./questions.js";
import { say } from "./status.js";

let passed = null; // during a round, the ids that were answered or skipped

const waiting = () => asked.questions.filter(({ id }) => !passed || (id !== selectedId && !passed.has(id)));

function showRound() {
  const count = waiting().length;
  const idle = count ? `Answer ${counted(count, "question")}` : "No questions";
  setText(byId("next"), passed ? `Skip (${count} more)` : idle);
  Object.assign(byId("next"), { className: count && !passed ? "primary" : "", ariaDisabled: !count && !passed });
  byId("stop").hidden = !passed;
}

function stop() {
  passed = null;
  showRound();
}

// The robot is asked anew, since the last lesson may have answered other questions too.
async function next() {
  const [before, isStart] = [selectedId, !passed];
  if (!(await refreshQuestions())) return say("the robot did not answer", "refused");
  if (selectedId !== before || (!isStart && !passed)) return;
  passed?.add(before);
  const [question] = waiting();
  if (!question) return stop();
  passed ??= new Set();
  select(question.id, asked.suggestions_problem ? "name" : "guesses");
  showRound();
}

acting(byId("next"), next);
acting(byId("stop"), stop);
document.addEventListener("questions", showRound);
document.addEventListener("taught", ({ detail: id }) => {
  passed?.add(id);
  if (passed && id === selectedId) next();
});
document.addEventListener("keydown", (event) => {
  if (!passed || event.repeat || event.altKey || event.target.value || byId("question").open) return;
  if (event.key === "ArrowRight") byId("next").click();
  if (event.key === "Escape") stop();
});

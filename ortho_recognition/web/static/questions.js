// What the robot would like to be told, and its guesses.

import { call } from "./robot.js";

const ASK_AGAIN_MS = 1000;
const WHILE_PENDING_MS = 250;
let asking;
let [sent, received] = [0, 0];

export let asked = { questions: [], suggestions_pending: true, suggestions_problem: "" };
export const questionAbout = (id) => asked.questions.find((question) => question.id === id);

// Resolves to whether the robot answered. A hidden page asks nothing, since guesses cost the robot time.
export async function refreshQuestions() {
  clearTimeout(asking);
  const turn = ++sent;
  const response = document.hidden ? {} : await call("suggest");
  if (turn === sent) asking = setTimeout(refreshQuestions, response.suggestions_pending ? WHILE_PENDING_MS : ASK_AGAIN_MS);
  if (response.success && turn > received) {
    [asked, received] = [response, turn];
    document.dispatchEvent(new Event("questions"));
  }
  return Boolean(response.success);
}

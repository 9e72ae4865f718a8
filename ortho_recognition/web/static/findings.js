// The memory's check: suspect lessons, confusable categories and damaged views, with their pictures.

import { acting, byId, element } from "./elements.js";
import { showLessons } from "./lessons.js";
import { call } from "./robot.js";
import { say, sentence } from "./status.js";

const PATIENCE_MS = 15 * 60 * 1000;

function article({ kind, message, lessons, others }) {
  const row = element("div", { className: "row" });
  let shown = [...lessons, ...others];
  showLessons(row, shown);
  row.addEventListener("removed", ({ detail }) => showLessons(row, (shown = shown.filter(({ id }) => id !== detail))));
  return element("article", {}, element("p", {}, sentence(`${kind}: ${message}`)), row);
}

acting(byId("check"), async () => {
  say("Checking the memory…", "working");
  const { success, message, findings } = await call("check", {}, PATIENCE_MS);
  say(message, success ? "done" : "refused");
  if (success) byId("findings").replaceChildren(...findings.map(article));
});

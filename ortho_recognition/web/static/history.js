// The list of changes, and the Undo and Redo buttons. Each button names the one change that it will reverse.

import { acting, actionButton, byId, confirmed, counted, element, setText, showList } from "./elements.js";
import { call, change, ownChanges, refresher } from "./robot.js";

const PAGE = 8;
const LOOK_BACK = 60; // changes among which this page's own latest is looked for
let wanted = PAGE;

const isReversal = ({ kind }) => kind === "undo" || kind === "redo";
const when = ({ time }) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

async function reverse(done) {
  const verb = done.undone ? "Redo" : "Undo";
  const about = `${done.description} (${counted(done.lessons, "lesson")}, ${when(done)})`;
  if (!ownChanges.has(done.id) && !(await confirmed(`This change was not made on this page: ${about}.`, `${verb} it`))) return;
  await change(`${verb.toLowerCase()}_change`, { change_id: done.id }, `${verb}ing: ${done.description}`);
  await refreshHistory();
}

function offer(button, done, text) {
  Object.assign(button, { ariaDisabled: !done, title: done?.description ?? "" });
  setText(button.firstElementChild ?? button, text);
  acting(button, () => reverse(done));
}

function line(done) {
  const words = element("div", {}, element("span", {}, done.description), element("time", {}, when(done)));
  return element("div", { className: "line" }, words, actionButton("", null, { hidden: done.merged }));
}

export const refreshHistory = refresher("history", async () => {
  const history = await call("history", { count: LOOK_BACK + 3 * wanted });
  if (!history.success) return history;
  const changes = history.changes.filter((done) => !isReversal(done));
  // The teacher's own comes first, so that a colleague's newer change cannot slip under the pointer.
  const toUndo = changes.find((done) => ownChanges.has(done.id) && !done.undone) ?? history.to_undo[0];
  offer(byId("undo"), toUndo, toUndo ? `Undo: ${toUndo.description}` : "Nothing to undo");
  offer(byId("redo"), history.to_redo[0], "Redo");
  showList(byId("history"), changes.slice(0, wanted), (done) => `${done.id} ${done.time}`, line, (made, done) => {
    made.querySelector("span").className = done.undone ? "undone" : "";
    offer(made.lastChild, done, done.undone ? "Redo" : "Undo");
  });
  byId("older").hidden = changes.length <= wanted;
  return history;
});

acting(byId("older"), () => {
  wanted += 3 * PAGE;
  return refreshHistory();
});

// Ties the camera, the selected object and the gallery to the robot's stream.

import { describe, showCamera } from "./camera.js";
import { showGallery } from "./gallery.js";
import { byId, call, change, element, lessonFigure } from "./robot.js";

const QUICK_PICKS = 12;
const SILENCE_MS = 4000;
let state = null;
let selectedId = null;
let knownMemory = null;
let watchdog;

function trouble() {
  if (!state) return "The connection to the robot is lost. Trying again.";
  const problems = [
    !state.perception && "The perception node is not running.",
    state.preview?.problem && `Camera: ${state.preview.problem}.`,
    !state.recognition && "The recognition node is not running, so nothing can be named or taught.",
  ];
  return problems.filter(Boolean).join(" ");
}

function render() {
  if (byId("trouble").textContent !== trouble()) byId("trouble").textContent = trouble();
  byId("trouble").hidden = !trouble();
  showCamera(state?.preview, selectedId, pick);
  if (selectedId === null) return;
  const object = state?.preview?.outlines.find(({ object }) => object.id === selectedId)?.object;
  byId("selected").textContent = `Object ${selectedId}: ${object ? describe(object) : "no longer in view"}`;
}

async function inspect() {
  const id = selectedId;
  const seen = id === null ? null : await call("inspect", { object_id: id });
  if (id !== selectedId || !seen?.success) return;
  Object.assign(byId("views"), { src: `data:image/png;base64,${seen.views}`, hidden: false });
  const figures = seen.nearest.map((lesson) => lessonFigure(lesson, element("figcaption", {}, lesson.category)));
  byId("nearest").replaceChildren(...(figures.length ? figures : ["Nothing has been taught yet."]));
}

function pick(id) {
  selectedId = id;
  byId("details").hidden = false;
  byId("hint").hidden = byId("views").hidden = true;
  byId("nearest").replaceChildren();
  byId("name").value = "";
  byId("name").focus();
  render();
  inspect();
}

async function loadMemory() {
  const { success, names, counts } = await call("list_categories");
  if (!success) return;
  const fill = (name) => () => {
    byId("name").value = name;
    byId("teach").focus();
  };
  byId("names").replaceChildren(...names.map((name) => element("option", { value: name })));
  const picks = names.slice(0, QUICK_PICKS).map((name) => element("button", { type: "button", onclick: fill(name) }, name));
  byId("picks").replaceChildren(...picks);
  showGallery(names, counts);
  inspect();
}

function receive(next) {
  state = next;
  clearTimeout(watchdog);
  if (next) watchdog = setTimeout(receive, SILENCE_MS, null);
  render();
  const memory = next?.recognition ? next.version : null;
  if (memory !== knownMemory && memory !== null) loadMemory();
  knownMemory = memory;
}

byId("lesson").onsubmit = async (event) => {
  event.preventDefault();
  const service = event.submitter?.id === "correct" ? "correct" : "teach";
  if (await change(service, { object_id: selectedId, category: byId("name").value })) byId("name").value = "";
};
byId("undo").onclick = () => change("undo");
document.addEventListener("memorychange", loadMemory);

const events = new EventSource("/events");
events.onmessage = (event) => receive(JSON.parse(event.data));
events.onerror = () => receive(null);

// The live picture, its outlines, and a button for each object. Elements are kept, so that focus and clicks survive.

import { byId, element } from "./robot.js";

const SURE = 0.8;
const shown = new Map();

function svg(tag) {
  return document.createElementNS("http://www.w3.org/2000/svg", tag);
}

export function describe(object) {
  if (object.problem) return "too little depth";
  if (!object.category) return "what is this?";
  return `${object.category}${object.confidence < SURE ? "?" : ""} ${Math.round(100 * object.confidence)}%`;
}

function add(id, onPick) {
  const parts = { button: element("button"), group: svg("g"), polygon: svg("polygon"), label: svg("text") };
  parts.button.dataset.id = parts.group.dataset.id = id;
  parts.button.onclick = parts.group.onclick = () => onPick(id);
  parts.group.append(parts.polygon, parts.label);
  byId("outlines").append(parts.group);
  byId("objects").append(parts.button);
  shown.set(id, parts);
  return parts;
}

export function showCamera(preview, selectedId, onPick) {
  const outlines = preview?.outlines ?? [];
  byId("picture").hidden = !preview?.jpeg;
  if (preview?.jpeg) {
    byId("picture").src = `data:image/jpeg;base64,${preview.jpeg}`;
    byId("outlines").setAttribute("viewBox", `0 0 ${preview.width} ${preview.height}`);
    byId("outlines").setAttribute("font-size", preview.width / 45);
  }
  for (const [id, { button, group }] of shown) {
    if (outlines.some(({ object }) => object.id === id)) continue;
    button.remove();
    group.remove();
    shown.delete(id);
  }
  for (const { object, corners } of outlines) {
    const { button, group, polygon, label } = shown.get(object.id) ?? add(object.id, onPick);
    const state = !object.category ? "unknown" : object.confidence < SURE ? "doubtful" : "named";
    const [xs, ys] = [0, 1].map((axis) => corners.filter((_, index) => index % 2 === axis));
    group.setAttribute("class", object.id === selectedId ? `${state} selected` : state);
    polygon.setAttribute("points", corners.join(" "));
    label.setAttribute("x", (Math.min(...xs) + Math.max(...xs)) / 2);
    label.setAttribute("y", Math.max(Math.min(...ys) - 8, 16));
    label.textContent = describe(object);
    button.className = state;
    button.ariaPressed = object.id === selectedId;
    const text = `${object.id}: ${describe(object)}`;
    if (button.textContent !== text) button.textContent = text;
  }
}

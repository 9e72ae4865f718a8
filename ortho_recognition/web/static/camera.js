// The live picture, its outlines and labels, a button for each object, and the recording's pause button.

import { acting, byId, element, percent, setText, showList } from "./elements.js";
import { bounds, gap, middle, objectAt, placeLabels } from "./geometry.js";
import { questionAbout } from "./questions.js";
import { call } from "./robot.js";
import { say } from "./status.js";

const SURE = 0.8;
const FINGER_PIXELS = 14;
const SETTLING_MS = 1800; // for the stream to show that a recording has stopped or started
let preview = null;
let places = new Map();
let pressed;
let told = { until: 0 };

const svg = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
const idOf = ({ object }) => object.id;

function stateOf(object, isAsked) {
  if (!isAsked) return "unasked";
  return !object.category ? "unknown" : object.confidence < SURE ? "doubtful" : "named";
}

function guessAt({ id }) {
  const name = questionAbout(id)?.suggestions[0];
  return name && `guess: ${name}`;
}

function describe(object, isAsked) {
  if (object.problem) return "too little depth";
  if (!isAsked) return "no answer";
  if (!object.category) return guessAt(object) ?? "what is this?";
  return `${object.category}${object.confidence < SURE ? "?" : ""} ${percent(object.confidence)}`;
}

// Labels take no clicks from an object under them, but where there is none they stand for their own.
function objectUnder(pointer) {
  if (!preview?.outlines.length) return undefined;
  const frame = byId("picture").getBoundingClientRect();
  const [x, y, zoom] = [pointer.clientX - frame.left, pointer.clientY - frame.top, frame.width / preview.width];
  const within = (tolerance) => objectAt(preview.outlines, x / zoom, y / zoom, tolerance / zoom);
  return within(2) ?? [...places].find(([, place]) => place && !gap(place.box, x, y))?.[0] ?? within(FINGER_PIXELS);
}

function showLabels(outlines, selectedId) {
  const { width, height } = byId("picture").getBoundingClientRect();
  const spans = byId("labels").children;
  const labels = outlines.map(({ object, corners, patches }, index) => ({
    id: object.id,
    patches,
    span: spans[index],
    rank: object.id === selectedId ? 0 : object.category ? 1 : 2,
    size: [spans[index].offsetWidth + 2, spans[index].offsetHeight + 1],
    around: bounds(corners).map((pixel) => (pixel * width) / preview.width),
    choice: places.get(object.id)?.choice,
  }));
  labels.sort((a, b) => a.rank - b.rank);
  places = new Map(placeLabels(labels, width, height).map((place, index) => [labels[index].id, place]));
  for (const { id, span } of labels) {
    const box = places.get(id)?.box;
    Object.assign(span.style, box ? { visibility: "", translate: `${box[0]}px ${box[1]}px` } : { visibility: "hidden" });
  }
  const unclear = labels.filter(({ id }) => places.get(id)?.isUnclear);
  showList(byId("leaders"), unclear, ({ id }) => id, () => svg("path"), (path, { id, patches }) => {
    const [[x, y], [left, top, right, bottom]] = [middle(patches).map((pixel) => (pixel * width) / preview.width), places.get(id).box];
    path.setAttribute("d", `M${x} ${y}L${Math.min(Math.max(x, left + 4), right - 4)} ${Math.min(Math.max(y, top), bottom)}`);
  });
}

export function showCamera(news, selectedId, onPick) {
  preview = news?.preview;
  const outlines = preview?.outlines ?? [];
  const classes = (object) => stateOf(object, news.recognition) + (object.id === selectedId ? " selected" : "");
  // A picture that has stopped keeps its room, so that the page does not jump.
  byId("picture").style.visibility = preview?.jpeg ? "" : "hidden";
  if (preview?.jpeg) {
    Object.assign(byId("picture"), { hidden: false, src: `data:image/jpeg;base64,${preview.jpeg}` });
    byId("picture").style.aspectRatio = preview.width / preview.height;
    byId("outlines").setAttribute("viewBox", `0 0 ${preview.width} ${preview.height}`);
  }
  showList(byId("outlines"), outlines, idOf, () => svg("polygon"), (shape, { object, corners }) => {
    shape.setAttribute("class", classes(object));
    shape.setAttribute("points", corners.join(" "));
  });
  showList(byId("labels"), outlines, idOf, () => element("span"), (span, { object }) => {
    span.className = classes(object);
    setText(span, object.category && news.recognition ? describe(object, true) : (news.recognition && guessAt(object)) || "?");
  });
  showLabels(outlines, selectedId);
  const button = ({ object }) => element("button", { onclick: () => onPick(object.id) });
  showList(byId("objects"), outlines, idOf, button, (made, { object }) => {
    Object.assign(made, { className: classes(object), ariaPressed: object.id === selectedId });
    setText(made, `${object.id}: ${describe(object, news.recognition)}`);
  });
  // What was under the pointer when it went down, since the picture moves on.
  byId("camera").onpointerdown = (pointer) => (pressed = objectUnder(pointer));
  byId("camera").onclick = () => pressed !== undefined && onPick(pressed);
  byId("pause").hidden = !news?.replay;
  setText(byId("pause"), performance.now() < told.until ? told.label : news?.moving ? "Pause" : "Play");
}

acting(byId("pause"), async () => {
  const data = byId("pause").textContent === "Pause";
  const { success, message } = await call("replay/pause", { data });
  if (!success) return say(message, "refused");
  told = { label: data ? "Play" : "Pause", until: performance.now() + SETTLING_MS };
  setText(byId("pause"), told.label);
});

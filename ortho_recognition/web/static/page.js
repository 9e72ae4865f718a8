// Ties the page's parts to the robot's stream of news.

import { showCamera } from "./camera.js";
import { byId, setText } from "./elements.js";
import "./findings.js";
import { refreshGallery } from "./gallery.js";
import { renewGuesses } from "./guesses.js";
import { refreshHistory } from "./history.js";
import { lookAtSelected, select, selectedId } from "./panel.js";
import "./photos.js";
import { refreshQuestions } from "./questions.js";
import { listen } from "./robot.js";
import "./round.js";
import { sentence } from "./status.js";

let news = null;
let knownMemory = null;

function pick(id) {
  select(id);
  showCamera(news, selectedId, pick);
}

function refresh() {
  lookAtSelected();
  refreshHistory();
  refreshGallery();
  refreshQuestions().then(renewGuesses);
}

document.addEventListener("memorychange", refresh);
listen((latest) => {
  news = latest;
  showCamera(news, selectedId, pick);
  setText(byId("progress"), news?.recognition ? sentence(news.memory_note) : "");
  const memory = news?.recognition ? news.memory : null;
  if (memory && memory !== knownMemory) refresh();
  knownMemory = memory;
});

// The connection to the robot: its stream of news, and its services.

import { say, sentence, trouble } from "./status.js";

const SILENCE_MS = 1500;
const RETRY_MS = 1000;
const RECONNECT_MS = 5000;
const LOST = "The connection to the robot is lost. Trying again.";
const TOKEN_CHANGED = "The robot's token has changed. Open the address that it printed when it last started.";
const unanswered = new Map();

// The ids of the changes that were made on this page.
export const ownChanges = new Set();

// Never throws. `unsure` is set where the robot may have acted all the same.
export async function call(service, fields = {}, patience = 5000) {
  try {
    const response = await fetch(`/api/${service}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(fields),
      signal: AbortSignal.timeout(patience),
    });
    if (response.status === 401) return { success: false, message: TOKEN_CHANGED };
    return { unsure: response.status === 503, ...(await response.json()) };
  } catch {
    return { success: false, unsure: true, message: "the robot did not answer" };
  }
}

// A call that changes the memory, which resolves to its response, or to null if it was refused.
// Tried again after a lost reply, it has the same request id, and so counts once.
export async function change(service, fields, doing, patience = 10000) {
  const request = JSON.stringify([service, fields]);
  const request_id = unanswered.get(request) ?? crypto.getRandomValues(new Uint32Array(3)).join("-");
  say(`${doing}…`, "working");
  const response = await call(service, { ...fields, request_id }, patience);
  if (response.unsure) unanswered.set(request, request_id);
  else unanswered.delete(request);
  say(response.message + (response.unsure ? ". It is safe to try again" : ""), response.success ? "done" : "refused");
  if (response.success) {
    unanswered.clear();
    ownChanges.add(response.change_id);
    document.dispatchEvent(new Event("memorychange"));
  }
  return response.success ? response : null;
}

// Makes a function that loads something from the robot, one load at a time, and that says so until it works.
// `load` resolves to a response. A call during a load makes one more follow it.
export function refresher(what, load) {
  let running = null;
  let again = false;
  let retry;
  async function run() {
    clearTimeout(retry);
    do {
      again = false;
      const { success, message } = await load();
      trouble(what, success ? "" : `What is shown of the memory may be out of date: ${message}.`);
      if (!success) retry = setTimeout(refresh, RETRY_MS);
    } while (again);
    running = null;
  }
  function refresh() {
    again = true;
    return (running ??= run());
  }
  return refresh;
}

function problemsIn(news) {
  const problems = [
    !news.perception && "The perception node is not running.",
    news.preview?.problem && sentence(`Camera: ${news.preview.problem}`),
    !news.recognition && "The recognition node is not running, or hangs, so nothing can be named or taught.",
  ];
  return problems.filter(Boolean).join(" ");
}

// Calls `receive` with each piece of news, and with null when there is none. It reconnects for ever.
export function listen(receive) {
  let events;
  let watchdog;
  let reconnection;
  let cause = LOST;

  function lose() {
    trouble("robot", cause);
    receive(null);
  }

  // A stream that was refused, or whose network has gone, does not come back by itself.
  function reconnectIn(milliseconds) {
    clearTimeout(reconnection);
    reconnection = setTimeout(connect, milliseconds);
  }

  function connect() {
    events?.close();
    reconnectIn(RECONNECT_MS);
    events = new EventSource("/events");
    events.onmessage = (event) => {
      const news = JSON.parse(event.data);
      clearTimeout(watchdog);
      watchdog = setTimeout(lose, SILENCE_MS);
      reconnectIn(RECONNECT_MS);
      cause = LOST;
      trouble("robot", problemsIn(news));
      receive(news);
    };
    events.onerror = async () => {
      const wasRefused = events.readyState === EventSource.CLOSED;
      events.close();
      const answer = wasRefused ? await fetch("/", { method: "HEAD" }).catch(() => null) : null;
      cause = answer?.status === 401 ? TOKEN_CHANGED : LOST;
      lose();
      reconnectIn(RETRY_MS);
    };
  }
  connect();
}

// Making elements, and keeping them across updates so that focus, scrolling and typed text survive.

const DOUBLE_CLICK_MS = 500;
const DOUBLE_CLICK_PIXELS = 24;
let lastClick = { timeStamp: -Infinity };

export const byId = (id) => document.getElementById(id);
export const percent = (score) => `${Math.round(100 * score)}%`;
export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

// Children that are strings become text nodes, so a name can never turn into markup.
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// Gives the holder one child for each item, in order. `make` runs once for each key, and `update` every time.
export function showList(holder, items, keyOf, make, update = () => {}) {
  const focused = document.activeElement;
  const focusedAt = [...holder.children].findIndex((child) => child.contains(focused));
  const keys = items.map((item) => String(keyOf(item)));
  const kept = new Map([...holder.children].map((child) => [child.dataset.id, child]));
  for (const [key, child] of kept) if (!keys.includes(key)) child.remove();
  items.forEach((item, index) => {
    const child = kept.get(keys[index]) ?? make(item);
    child.dataset.id = keys[index];
    if (holder.children[index] !== child) holder.insertBefore(child, holder.children[index] ?? null);
    update(child, item);
  });
  if (focusedAt < 0 || document.activeElement === focused) return;
  const neighbour = holder.children[Math.min(focusedAt, items.length - 1)];
  const heir = neighbour?.querySelector("summary, button") ?? neighbour ?? Object.assign(holder, { tabIndex: -1 });
  (focused.isConnected ? focused : heir).focus({ preventScroll: true });
}

// The second half of a double click may land on another button, which has just taken the first one's place.
function isRepeat(click) {
  if (!click.detail) return false;
  const moved = Math.hypot(click.clientX - lastClick.clientX, click.clientY - lastClick.clientY);
  const isSoon = click.timeStamp - lastClick.timeStamp < DOUBLE_CLICK_MS;
  lastClick = click;
  return click.detail > 1 || (isSoon && moved < DOUBLE_CLICK_PIXELS);
}

// The button shows that it is working until `act` ends, and takes no click meanwhile. It stays focusable.
export function acting(button, act) {
  button.onclick = async (click) => {
    click.preventDefault();
    if (isRepeat(click) || button.ariaBusy === "true" || button.ariaDisabled === "true") return;
    button.ariaBusy = "true";
    try {
      await act();
    } finally {
      button.ariaBusy = "false";
    }
  };
  return button;
}

export const actionButton = (text, act, properties = {}) => acting(element("button", properties, text), act);

// Says what is about to happen, and resolves to whether the teacher agrees.
export function confirmed(consequence, verb) {
  const dialog = byId("question");
  setText(byId("consequence"), consequence);
  setText(byId("confirm"), verb);
  acting(byId("confirm"), () => dialog.close("yes"));
  acting(byId("cancel"), () => dialog.close());
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

// A key that is held down would press a button again and again.
document.addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());

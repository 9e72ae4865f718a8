// The memory: each category with its lessons, to rename, remove or forget.

import { byId, call, change, element, lessonFigure } from "./robot.js";

const shown = new Map();

async function addLessons(category, holder, skip) {
  const page = await call("list_lessons", { category, skip });
  if (!page.success) return;
  const figures = page.lessons.map((lesson) => {
    const remove = element("button", { onclick: () => change("remove_lesson", { lesson_id: lesson.id }) }, "Remove");
    remove.ariaLabel = `Remove the lesson of ${lesson.time}`;
    return lessonFigure(lesson, remove);
  });
  if (skip === 0) holder.replaceChildren();
  holder.append(...figures);
  if (skip + figures.length < page.total) {
    const more = element("button", {}, "More");
    more.onclick = () => {
      more.remove();
      addLessons(category, holder, skip + figures.length);
    };
    holder.append(more);
  }
}

function entry(category) {
  const name = element("input", { value: category, maxLength: 100, required: true, ariaLabel: `New name for ${category}` });
  const forget = element("button", { type: "button", onclick: () => change("forget", { category }) }, "Forget");
  const form = element("form", { className: "row" }, name, element("button", {}, "Rename"), forget);
  form.onsubmit = (event) => {
    event.preventDefault();
    change("rename", { category, new_name: name.value });
  };
  const lessons = element("div", { className: "row" });
  const details = element("details", {}, element("summary"), form, lessons);
  details.ontoggle = () => details.open && addLessons(category, lessons, 0);
  return details;
}

export function showGallery(names, counts) {
  for (const [name, details] of shown) {
    if (names.includes(name)) continue;
    details.remove();
    shown.delete(name);
  }
  names.forEach((name, index) => {
    if (!shown.has(name)) {
      shown.set(name, entry(name));
      byId("gallery").insertBefore(shown.get(name), byId("gallery").children[index] ?? null);
    }
    shown.get(name).firstChild.textContent = `${name} (${counts[index]})`;
    shown.get(name).ontoggle();
  });
}

// Lessons as pictures, each of which can be removed where it is seen.

import { actionButton, element, setText, showList } from "./elements.js";
import { change } from "./robot.js";

function figure({ id, picture, time, source }) {
  const title = `Lesson ${id}, taught ${new Date(time).toLocaleString()}${source && ` (${source})`}`;
  const image = element("img", picture ? { src: `data:image/png;base64,${picture}`, alt: title, title } : { alt: "damaged" });
  const made = element("figure", {}, image, element("figcaption"));
  const remove = async () => {
    if (!(await change("remove_lesson", { lesson_id: id }, `Removing lesson ${id}`))) return;
    made.dispatchEvent(new CustomEvent("removed", { detail: id, bubbles: true }));
  };
  made.append(actionButton("Remove", remove, { ariaLabel: `Remove lesson ${id}` }));
  return made;
}

export function showLessons(holder, lessons) {
  showList(holder, lessons, (lesson) => lesson.id, figure, (made, { id, category, rejection }) => {
    made.className = rejection ? "rejection" : "";
    setText(made.children[1], `${rejection ? "not " : ""}${category} #${id}`);
  });
}

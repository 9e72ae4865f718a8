// Calls to the robot's services, and the few helpers that every part of the page uses.

export const byId = (id) => document.getElementById(id);

// Children that are strings become text nodes, so a name can never turn into markup.
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function lessonFigure(lesson, caption) {
  const image = element("img", { src: `data:image/png;base64,${lesson.picture}`, alt: lesson.category, title: lesson.time });
  return element("figure", {}, image, caption);
}

export async function call(service, fields = {}) {
  try {
    const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(fields) };
    return await (await fetch(`/api/${service}`, options)).json();
  } catch {
    return { success: false, message: "The robot did not answer." };
  }
}

// A call that changes the memory: its answer is shown, and the page is told to look again.
export async function change(service, fields) {
  const response = await call(service, fields);
  Object.assign(byId("message"), { textContent: response.message, className: response.success ? "" : "refused" });
  if (response.success) document.dispatchEvent(new Event("memorychange"));
  return response.success;
}

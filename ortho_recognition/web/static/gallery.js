// The memory: each category with its lessons, to search, rename, remove or forget.

import { actionButton, byId, confirmed, counted, element, setText, showList } from "./elements.js";
import { showLessons } from "./lessons.js";
import { offerNames } from "./panel.js";
import { call, change, refresher } from "./robot.js";
import { say } from "./status.js";

const PAGE = 24;
let counts = new Map();

const folded = (text) => text.toLowerCase().normalize("NFKD").replace(/[\p{M}\p{Cf}\s_-]/gu, "");
const entryOf = (category) => [...byId("gallery").children].find((entry) => entry.dataset.id === category);

function filter() {
  const entries = [...byId("gallery").children];
  for (const entry of entries) entry.hidden = !folded(entry.dataset.id).includes(folded(byId("search").value));
  byId("unfound").hidden = !entries.length || entries.some((entry) => !entry.hidden);
}

async function rename(category, new_name) {
  const existing = await call("list_lessons", { category: new_name, count: 1 });
  if (!existing.success) return say(existing.message, "refused");
  const [moving, target] = [counted(counts.get(category), "lesson"), existing.category];
  if (existing.total && target !== category) {
    const has = `'${target}' exists already, with ${counted(counts.get(target) ?? 0, "lesson")}.`;
    if (!(await confirmed(`${has} The ${moving} of '${category}' will join it, as one category.`, "Join them"))) return;
  }
  if (!(await change("rename", { category, new_name }, `Renaming '${category}'`))) return;
  await refreshGallery();
  const moved = entryOf(target);
  if (!moved || !byId("gallery").contains(document.activeElement)) return;
  moved.open = true;
  moved.firstChild.focus();
}

async function forget(category) {
  const lessons = counted(counts.get(category), "lesson");
  if (await confirmed(`The robot will forget '${category}' and its ${lessons}. Undo brings them back.`, "Forget")) {
    await change("forget", { category }, `Forgetting '${category}'`);
  }
}

function entry(category) {
  const name = element("input", { value: category, autocapitalize: "none", ariaLabel: `New name for ${category}` });
  const form = element("form", { className: "row" }, name, actionButton("Rename", () => rename(category, name.value)));
  form.append(actionButton("Forget", () => forget(category), { type: "button" }));
  const made = element("details", { wanted: PAGE }, element("summary"), form, element("div", { className: "row" }));
  const more = () => {
    made.wanted += PAGE;
    return refreshGallery();
  };
  made.append(actionButton("More", more, { hidden: true }));
  made.ontoggle = () => made.open && refreshGallery();
  return made;
}

export const refreshGallery = refresher("gallery", async () => {
  const listing = await call("list_categories");
  if (!listing.success) return listing;
  counts = new Map(listing.names.map((name, index) => [name, listing.counts[index]]));
  offerNames(listing.names);
  showList(byId("gallery"), listing.names, String, entry, (made, name) => setText(made.firstChild, `${name} (${counts.get(name)})`));
  filter();
  for (const made of byId("gallery").querySelectorAll("details[open]")) {
    const page = await call("list_lessons", { category: made.dataset.id, count: made.wanted });
    if (!page.success) return page;
    showLessons(made.children[2], page.lessons);
    made.lastChild.hidden = page.lessons.length === page.total;
  }
  return listing;
});

byId("search").oninput = filter;

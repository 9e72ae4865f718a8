// Teaching from photos, one change for each.

import { acting, byId } from "./elements.js";
import { change } from "./robot.js";
import { say } from "./status.js";

const LARGEST_MIB = 25;
const PATIENCE_MS = 120000;

function base64Of(file) {
  return new Promise((resolve) => {
    const reader = new FileReader();
    reader.onloadend = () => resolve(reader.result?.split(",")[1] ?? "");
    reader.readAsDataURL(file);
  });
}

acting(byId("teach-photos"), async () => {
  if (!byId("upload").reportValidity()) return;
  const [files, category] = [[...byId("photos").files], byId("photo-name").value];
  for (const file of files) {
    if (file.size > LARGEST_MIB * 2 ** 20) return say(`a photo may have ${LARGEST_MIB} MiB, and ${file.name} has more`, "refused");
    if (await change("teach_photo", { image: await base64Of(file), category }, `Teaching ${file.name}`, PATIENCE_MS)) continue;
    return say(`stopped at ${file.name}. ${byId("message").textContent}`, "refused");
  }
  if (byId("photos").files[0] === files[0]) byId("photos").value = "";
});

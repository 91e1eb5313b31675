// A person's own name, theme and password, and making another workspace.

import { enterWorkspace, prefer, send } from "./api.js";
import { find, valuesOf } from "./dom.js";
import { onSubmit } from "./forms.js";
import { leave, toast } from "./ui.js";

const profile = find("#profile", HTMLFormElement);
onSubmit(profile, () => send("PATCH", "/me", valuesOf(profile)).then(() => leave(location.href, "Name saved")));

const [theme, page] = [find("#theme", HTMLSelectElement), document.documentElement];
theme.value = page.dataset.theme ?? "system";
theme.addEventListener("change", () => prefer({ theme: (page.dataset.theme = theme.value) }));

const password = find("#password", HTMLFormElement);
onSubmit(password, async () => {
  await send("POST", "/me/password", valuesOf(password));
  password.reset();
  toast("Password changed");
});

const another = document.querySelector("#new-workspace");
if (another instanceof HTMLFormElement) {
  onSubmit(another, async () => enterWorkspace((await send("POST", "/workspaces", valuesOf(another))).id));
}

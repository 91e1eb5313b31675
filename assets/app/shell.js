// The frame around every signed-in page: the menu, the choice of workspace, and signing out.

import { base, enterWorkspace, send } from "./api.js";
import { find, onClick } from "./dom.js";
import "./ui.js";

const menu = find("#menu");
menu.addEventListener("click", () => (menu.ariaExpanded = String(menu.ariaExpanded !== "true")));

const workspace = document.querySelector("select#workspace");
if (workspace instanceof HTMLSelectElement) workspace.addEventListener("change", () => enterWorkspace(workspace.value));

onClick("#sign-out", async () => {
  await send("POST", "/auth/logout");
  location.assign(`${base}/app/login`);
});

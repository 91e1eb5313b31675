// The frame around every signed-in page: the menu, the choice of workspace, and signing out.

import { base, enterWorkspace, send } from "./api.js";
import { find, onClick } from "./dom.js";
import "./ui.js";

const menu = find("#menu");
menu.addEventListener("click", () => (menu.ariaExpanded = String(menu.ariaExpanded !== "true")));

/**
 * A pick from the open list switches at once. Keys that step through the closed one wait for Enter or the button.
 * @param {HTMLSelectElement} select
 * @param {HTMLElement} button
 */
function offerWorkspaces(select, button) {
  const [current, enter] = [select.value, () => enterWorkspace(select.value)];
  let stepping = false;
  /** @param {KeyboardEvent} event */
  function onKey(event) {
    if (event.key !== "Enter") {
      stepping = true;
      setTimeout(() => (stepping = false));
    } else if (!button.hidden) {
      event.preventDefault();
      enter();
    }
  }
  select.addEventListener("keydown", onKey);
  select.addEventListener("keypress", onKey);
  select.addEventListener("change", () => {
    button.hidden = !stepping || select.value === current;
    if (!stepping) enter();
  });
  button.addEventListener("click", enter);
}

const workspace = document.querySelector("select#workspace");
if (workspace instanceof HTMLSelectElement) offerWorkspaces(workspace, find("#switch"));

onClick("#sign-out", async () => {
  await send("POST", "/auth/logout");
  location.assign(`${base}/app/login`);
});

// Banning a user, and undoing it.

import { context, send } from "./api.js";
import { confirmFirst, smallButton } from "./ui.js";

/** Nothing for oneself. @param {User} user @param {() => unknown} changed */
export function banButton(user, changed) {
  if (user.id === context.me?.id) return null;
  /** @param {boolean} banned */
  const set = (banned) => send("PATCH", `/users/${user.id}`, { banned }).then(changed);
  if (user.banned) return smallButton("Unban", () => set(false));
  const warning = "Their sign-ins, their keys and every link they made stop at once. You can undo it.";
  return smallButton("Ban", () => confirmFirst(`Ban ${user.name}?`, warning, "Ban", () => set(true)), "risky");
}

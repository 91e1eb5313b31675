// The admin's list of users.

import { send } from "./api.js";
import { banButton } from "./ban.js";
import { control, find, onClick, settled, stamp } from "./dom.js";
import { when } from "./format.js";
import { pagedTable, person } from "./table.js";
import { badge, dialog, emptyState, reveal, smallButton } from "./ui.js";

const SWITCHES = /** @type {const} */ (["admin", "active", "selfRegistered"]);
const search = find("#search", HTMLInputElement);

/** @param {User} user @param {object} fields */
const change = (user, fields) => send("PATCH", `/users/${user.id}`, fields).then(reload);
/** @param {HTMLFormElement} form */
const identity = (form) => ({ name: control(form, "name").value, email: control(form, "email").value });

/** @param {User} user */
async function handOver({ id, name }) {
  const { url } = await send("POST", `/users/${id}/reset-link`);
  reveal("Password link", `Pass it to ${name}, who chooses a password with it. It works once, within a day.`, url);
}

/** @param {User} user */
function edit(user) {
  const submit = () =>
    change(user, {
      ...identity(form),
      ...Object.fromEntries(SWITCHES.map((name) => [name, control(form, name).checked])),
    });
  const form = dialog({ title: "Edit user", body: stamp("user-dialog"), action: "Save", submit });
  control(form, "name").value = user.name;
  control(form, "email").value = user.email;
  for (const name of SWITCHES) control(form, name).checked = user[name];
}

function add() {
  async function submit() {
    await handOver(await send("POST", "/users", { ...identity(form), admin: control(form, "admin").checked }));
    reload();
  }
  const form = dialog({ title: "Add a user", body: stamp("user-dialog"), action: "Create user", submit });
  for (const choice of form.querySelectorAll("[data-existing]")) choice.remove();
}

/** @param {User} user */
const standing = ({ banned, active }) =>
  banned ? badge("Banned", "dot bad") : active ? badge("Active", "dot good") : badge("Deactivated", "dot");

/** @type {() => Promise<void>} */
const reload = pagedTable(find("#users"), {
  path: "/users",
  query: () => ({ q: search.value }),
  headings: ["User", "Status", "Created", ""],
  row: (/** @type {User} */ user) => [
    person(user),
    [standing(user), user.admin && badge("Admin", "accent")],
    when(user.createdAt),
    [smallButton("Edit", () => edit(user)), smallButton("Reset link", () => handOver(user)), banButton(user, reload)],
  ],
  empty: emptyState("search", "No one matches", "Search looks in names and email addresses."),
});
search.addEventListener("input", settled(reload));
onClick("#new-user", add);

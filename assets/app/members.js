// The workspace's members, its invitations and its name.

import { base, context, may, send } from "./api.js";
import { find, h, onClick, stamp, valuesOf } from "./dom.js";
import { capital, when } from "./format.js";
import { onSubmit } from "./forms.js";
import { pagedTable, person } from "./table.js";
import { badge, confirmFirst, dialog, emptyState, leave, reveal, smallButton, toast } from "./ui.js";

/** @param {Member} member */
function roleChoice(member) {
  const options = ["owner", "editor", "viewer"].map((role) =>
    h("option", { value: role, selected: role === member.role }, capital(role)),
  );
  const choice = h("select", { class: "small", "aria-label": `Rights of ${member.name}` }, options);
  choice.addEventListener("change", async () => {
    try {
      member.role = (await send("PATCH", `/members/${member.id}`, { role: choice.value })).role;
    } finally {
      choice.value = member.role;
    }
    if (member.id === context.me?.id) leave(location.href, "Role changed");
    else toast("Role changed");
  });
  return choice;
}

/** @param {Member} member */
function removal({ id, name }) {
  const own = id === context.me?.id;
  const [action, question] = own ? ["Leave", "Leave this workspace?"] : ["Remove", `Remove ${name}?`];
  async function remove() {
    await send("DELETE", `/members/${id}`);
    return own ? leave(`${base}/app`, "You left the workspace") : reloadMembers();
  }
  const warning = `${own ? "Your" : "Their"} keys for it are revoked. The links keep working.`;
  return (own || may("manage")) && smallButton(action, () => confirmFirst(question, warning, action, remove), "risky");
}

const reloadMembers = pagedTable(find("#members"), {
  path: "/members",
  headings: ["Member", "Role", "Joined", ""],
  row: (/** @type {Member} */ member) => [
    person(member),
    may("manage") ? roleChoice(member) : badge(capital(member.role)),
    when(member.joinedAt),
    removal(member),
  ],
  empty: emptyState("members", "No members", "Invite someone to give this workspace an owner."),
});

if (may("manage")) {
  /** @type {() => Promise<void>} */
  const reload = pagedTable(find("#invitations"), {
    path: "/invitations",
    headings: ["For", "Role", "Expires", ""],
    row: (/** @type {Invitation} */ { id, email, role, expiresAt }) => [
      email ?? "Whoever has the link",
      badge(capital(role)),
      when(expiresAt),
      smallButton("Withdraw", () => send("DELETE", `/invitations/${id}`).then(reload)),
    ],
    empty: h("p", { class: "none" }, "None. An invitation is a link that you pass on yourself."),
  });
  /** @param {HTMLFormElement} form */
  const submit = async (form) => {
    const { url } = await send("POST", "/invitations", valuesOf(form));
    reveal("Invitation link", "Pass it on now: it is not shown again. It works once, within a week.", url);
    reload();
  };
  onClick("#invite", () =>
    dialog({ title: "Invite someone", body: stamp("invite-dialog"), action: "Create invitation", submit }),
  );

  const rename = find("#rename", HTMLFormElement);
  onSubmit(rename, () =>
    send("PATCH", "/workspace", valuesOf(rename)).then(() => leave(location.href, "Workspace renamed")),
  );
}

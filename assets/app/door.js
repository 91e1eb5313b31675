// The pages for someone who is not signed in.

import { Problem, base, send, signInPage } from "./api.js";
import { control, fill, find, h, valuesOf } from "./dom.js";
import { withScheme } from "./format.js";
import { onSubmit } from "./forms.js";
import { copyButton, secretBox, toast } from "./ui.js";

/** Only a page of the dashboard, so that a crafted link can't lead elsewhere after signing in. */
function nextPage() {
  const next = new URLSearchParams(location.search).get("next") ?? "";
  return base + (/^\/app(\/[\w-]+)*(\?.*)?$/.test(next) ? next : "/app");
}

/** @param {HTMLFormElement} form @param {string} path */
function enter(form, path) {
  const token = path === "/auth/redeem" ? location.pathname.split("/").pop() : undefined;
  onSubmit(form, async () => {
    await send("POST", path, { ...valuesOf(form), token });
    location.replace(nextPage());
  });
}

/** @param {HTMLFormElement} form */
function shortenAnonymously(form) {
  onSubmit(form, async () => {
    /** @type {Link} */
    const link = await send("POST", "/links", { url: withScheme(control(form, "url").value) }, { credentials: "omit" });
    const copy = copyButton(link.shortUrl);
    fill(
      find("#made"),
      h("div", { class: "made" }, h("a", { href: link.shortUrl }, link.shortUrl), copy),
      h(
        "p",
        { class: "note" },
        h("strong", {}, "Your delete key, shown only once. "),
        "Keep it if you may want to remove this link.",
      ),
      secretBox(link.deleteKey ?? "", "Copy key"),
    );
    form.reset();
    copy.focus();
  });
}

/** @param {HTMLFormElement} form */
function deleteByKey(form) {
  onSubmit(form, async () => {
    const [key, id] =
      control(form, "key")
        .value.trim()
        .match(/^del_([\da-f]{16})[\da-f]+$/) ?? [];
    if (!key) throw new Problem("A delete key starts with del_, followed by letters and digits", "key");
    await send("DELETE", `/links/${id}`, undefined, {
      credentials: "omit",
      headers: { authorization: `Bearer ${key}` },
    });
    form.reset();
    fill(find("#made"));
    toast("Link deleted");
  });
}

for (const form of document.forms) {
  if (form.dataset.post) enter(form, form.dataset.post);
  else if (form.id === "shorten") shortenAnonymously(form);
  else deleteByKey(form);
}
document.querySelector("[data-return]")?.setAttribute("href", signInPage());

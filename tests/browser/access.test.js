// Every page passes axe-core and fits its window: light on a desktop, dark on a phone.

import { test } from "node:test";

import { audit, createAccount, openTab, press, see, startSite } from "./support.js";

const LOOKS = /** @type {const} */ ([
  { colorScheme: "light", viewport: { width: 1280, height: 800 } },
  { colorScheme: "dark", viewport: { width: 375, height: 720 } },
]);

for (const look of LOOKS) {
  test(`every page is accessible, ${look.colorScheme} at ${look.viewport.width} px`, async (t) => {
    const site = await startSite(t, { ALLOW_REGISTRATION: "true", ALLOW_ANONYMOUS: "true" });
    const tab = await openTab(t, site, look);
    const invitation = await site.api("POST", "/invitations", { role: "editor" });
    for (const url of [
      site.url,
      `${site.url}/app/login`,
      `${site.url}/app/register`,
      site.firstAdminLink,
      invitation.url,
    ]) {
      await tab.goto(url);
      await audit(tab);
    }
    await createAccount(tab, site.firstAdminLink, "Admin");

    const url = `https://example.com/${"long".repeat(60)}`;
    await site.api("POST", "/domains", { name: "go.example.com" });
    await site.api("POST", "/keys", { name: "Script", scopes: ["read", "write"] });
    await site.api("POST", "/blocked-hosts", { host: "spam.example" });
    await site.api("POST", "/links", { url, disabled: true, code: "wide".repeat(20) });
    const link = await site.api("POST", "/links", { url, title: "Launch", tags: ["print"], aliases: ["fair"] });
    const when = { device: ["desktop"], language: ["en"], before: "2090-01-01T00:00:00Z" };
    await site.api("PATCH", `/links/${link.id}`, {
      rules: [{ when, url }],
      variants: [1, 3].map((weight) => ({ url, weight })),
    });
    await tab.request.get(link.shortUrl, { maxRedirects: 0 });

    const page = `/links/${link.id}`;
    for (const [path, text, button] of [
      ["", "2 links", "Options"],
      [page, "Chrome on Windows", "QR code"],
      [`${page}/edit`, "Rule 1", "Delete"],
      [`${page}/trial`, "Enters the split"],
      [`${page}/history`, "edited it"],
      ["/analytics", "Chrome on Windows"],
      ["/transfer", "Export CSV"],
      ["/members", "Whoever has the link", "Invite"],
      ["/keys", "Revoke", "New key"],
      ["/domains", "go.example.com", "Add domain"],
      ["/users", "admin@example.com", "Add user"],
      ["/blocked", "spam.example"],
      ["/unknown", "Every visit found its link"],
      ["/account", "Change password"],
    ]) {
      await tab.goto(`${site.url}/app${path}`);
      await see(tab, text);
      await audit(tab);
      if (!button) continue;
      await press(tab, button);
      await tab.locator("dialog[open], #options:not([hidden])").waitFor();
      await audit(tab);
    }
  });
}

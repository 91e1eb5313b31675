// From the first start to a viewer who can't edit, at the root and under a base path.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { PASSWORD, createAccount, open, openTab, press, see, startSite, startTarget, submit, type } from "./support.js";

for (const basePath of ["", "/go"]) {
  test(`a team shortens, follows, edits, reads and shares a link under ${basePath || "/"}`, async (t) => {
    const [site, target] = [await startSite(t, {}, basePath), await startTarget(t)];
    const tab = await openTab(t, site);
    await tab.goto(`${site.url}/`);
    await see(tab, "There is no admin yet");
    await createAccount(tab, site.firstAdminLink, "Admin");
    await see(tab, "No links yet");

    // By keyboard alone: the field has the focus, and then the copy button has.
    await tab.keyboard.type(`${target}/first?sig=k%2fz+9`);
    await tab.keyboard.press("Enter");
    await tab.locator("#made button:focus").waitFor();
    await tab.keyboard.press("Enter");
    await see(tab, "Copied");
    const shortUrl = await tab.evaluate(() => navigator.clipboard.readText());
    assert.match(shortUrl, new RegExp(`^${site.url}/\\w{7}$`));

    const visitor = await openTab(t, site, { origins: [target], locale: "de-AT" });
    await visitor.goto(shortUrl);
    assert.equal(visitor.url(), `${target}/first?sig=k%2fz+9`);

    await open(tab, "Edit");
    await type(tab, { "Target URL": `${target}/second`, Title: "Launch" });
    await submit(tab, "Save changes");
    await see(tab, "Changes saved");
    await see(tab.locator("[data-total=clicks]"), /^1$/);

    const phone = await openTab(t, site, {
      origins: [target],
      userAgent: "Mozilla/5.0 (Android 15; Mobile; rv:140.0) Gecko/140.0 Firefox/140.0",
    });
    await phone.goto(shortUrl);
    assert.equal(phone.url(), `${target}/second`);
    await see(tab.locator("#recent"), "Firefox on Android");
    await see(tab.locator("[data-total=clicks]"), /^2$/);
    await tab.locator("#chart").focus();
    await see(tab.locator("#chart"), "2 clicks");

    await tab.getByRole("button", { name: "German" }).click();
    await see(tab.locator("[data-total=clicks]"), /^1$/);
    assert.equal(await tab.getByRole("button", { name: "Firefox" }).count(), 0);
    const [download] = await Promise.all([tab.waitForEvent("download"), press(tab, "Download CSV")]);
    assert.equal(
      readFileSync(await download.path(), "utf8")
        .trim()
        .split("\n").length,
      2,
    );

    await open(tab, "History");
    await see(tab.locator("del"), `${target}/first`);
    await open(tab, "Analytics");
    await see(tab.locator("#rankings"), "Launch");

    await open(tab, "Members");
    await press(tab, "Invite");
    await tab.getByLabel("Role").selectOption("viewer");
    await press(tab, "Create invitation");
    const invitation = await tab.locator(".secret code").innerText();

    const viewer = await openTab(t, site, { refusals: [403] });
    await createAccount(viewer, invitation, "Viewer", "Create account and join");
    await see(viewer, "Launch");
    assert.equal(await viewer.getByLabel(/Target URL|Edit|Delete/).count(), 0);
    const [{ id }] = (await site.api("GET", "/links")).items;
    assert.equal((await viewer.goto(`${site.url}/app/links/${id}/edit`))?.status(), 403);
    const attempt = (/** @type {string} */ url) =>
      fetch(url, { method: "PATCH", body: '{"title": "Mine"}' }).then((reply) => reply.status);
    assert.equal(await viewer.evaluate(attempt, `${site.url}/api/v1/links/${id}`), 403);

    await press(tab, "Done");
    await submit(tab, "Sign out");
    await tab.goto(`${site.url}/app/keys`);
    await type(tab, { Email: "ADMIN@example.com", Password: PASSWORD });
    await submit(tab, "Sign in");
    assert.equal(tab.url(), `${site.url}/app/keys`);
  });
}

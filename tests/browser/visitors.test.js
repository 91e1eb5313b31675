// What people without an account meet.

import assert from "node:assert/strict";
import { test } from "node:test";

import { audit, openTab, press, see, startSite, startTarget, submit, type } from "./support.js";

test("the password form leads on to a target of another origin, and shows it to nobody before", async (t) => {
  const [site, target] = [await startSite(t), await startTarget(t)];
  const link = await site.api("POST", "/links", { url: `${target}/plan`, password: "sesame" });
  const tab = await openTab(t, site, { origins: [target], refusals: [401] });
  await tab.goto(link.shortUrl);
  await type(tab, { Password: "barley" });
  await submit(tab, "Continue");
  await see(tab, "That password is not right");
  assert(!(await tab.content()).includes(target));
  await audit(tab);
  await type(tab, { Password: "sesame" });
  await submit(tab, "Continue");
  assert.equal(tab.url(), `${target}/plan`);
});

test("a one-time link is spent by its button and not by being looked at", async (t) => {
  const [site, target] = [await startSite(t), await startTarget(t)];
  const link = await site.api("POST", "/links", { url: `${target}/once`, maxClicks: 1 });
  const tab = await openTab(t, site, { origins: [target], refusals: [410] });
  await tab.goto(link.shortUrl);
  await tab.reload();
  await audit(tab);
  await submit(tab, "Open the link");
  assert.equal(tab.url(), `${target}/once`);
  assert.equal((await tab.goto(link.shortUrl))?.status(), 410);
});

test("the public form shows the delete key once, and the key removes the link", async (t) => {
  const site = await startSite(t, { ALLOW_ANONYMOUS: "true" }, "/go");
  const tab = await openTab(t, site, { refusals: [404] });
  await tab.goto(site.url);
  await type(tab, { "Target URL": "example.com/page" });
  await press(tab, "Shorten");
  const [shortUrl, key] = [await tab.locator("#made a").innerText(), await tab.locator(".secret code").innerText()];
  await audit(tab);
  await tab.reload();
  assert(!(await tab.content()).includes(key));
  await tab.getByText("Remove a link that you made").click();
  await type(tab, { "Its delete key": key });
  await press(tab, "Delete link");
  await see(tab, "Link deleted");
  assert.equal((await tab.goto(shortUrl))?.status(), 404);
});

test("the API reference draws itself with nothing from elsewhere", async (t) => {
  const site = await startSite(t, {}, "/go");
  const tab = await openTab(t, site);
  await tab.goto(`${site.url}/api/docs`);
  await see(tab, "Create a link");
});

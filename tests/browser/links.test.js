// The form, the list and a link's page.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import jsQR from "jsqr";

import { asAdmin, audit, open, press, see, submit, type } from "./support.js";

/** @param {import("./support.js").Tab} tab @param {string} name */
const unfold = (tab, name) => tab.locator("summary", { hasText: name }).click();
/** @param {import("./support.js").Tab} tab @param {number} count */
const rows = (tab, count) =>
  tab.waitForFunction((wanted) => document.querySelectorAll("#links > li").length === wanted, count);

test("options unfold, and an error stands beside its field and keeps what was typed", async (t) => {
  const { site, tab } = await asAdmin(t, { refusals: [400, 409] });
  await site.api("POST", "/links", { url: "https://example.com/", code: "taken" });
  await type(tab, { "Target URL": "javascript:alert(1)" });
  await press(tab, "Shorten");
  await see(tab.locator(".field:has(#url) [role=alert]"), /http/);
  assert.equal(await tab.getByLabel("Target URL").inputValue(), "javascript:alert(1)");

  await press(tab, "Options");
  await unfold(tab, "UTM builder");
  await type(tab, {
    "Target URL": "example.com:8443/a?x=%2f#top",
    "Custom code": "taken",
    Title: "Fair",
    Tags: "print, spring",
    Expires: "2090-06-01T09:00",
    "UTM source": "a b",
  });
  await tab.locator("#availability.bad").waitFor();
  await press(tab, "Options");
  await press(tab, "Shorten");
  await tab.locator("#code[aria-invalid]:focus").waitFor();
  await type(tab, { "Custom code": "fair" });
  await see(tab, /^Available$/);
  await press(tab, "Create link");
  await see(tab, `${site.url}/fair`);

  const [{ url, title, tags, expiresAt }] = (await site.api("GET", "/links?code=fair")).items;
  assert.deepEqual(
    [url, title, tags, expiresAt],
    ["https://example.com:8443/a?x=%2f&utm_source=a%20b#top", "Fair", ["print", "spring"], "2090-06-01T03:30:00Z"],
  );
});

test("saving the edit form untouched changes nothing", async (t) => {
  const { site, tab } = await asAdmin(t);
  const rules = [
    {
      when: { country: ["DE"], query: { ref: "a,b=c" }, after: "2030-01-01T00:00:07Z" },
      url: "https://example.com/de",
    },
  ];
  const link = await site.api("POST", "/links", {
    url: "https://example.com/q3%20plan?sig=k%2fz%2B9&print&utm_term=a+b#p2",
    title: " two\nlines",
    tags: ["a,b"],
    expiresAt: "2090-01-01T00:00:30.5Z",
    password: "secret",
    maxClicks: 1,
    rules,
  });
  await tab.goto(`${site.url}/app/links/${link.id}/edit`);
  await submit(tab, "Save changes");
  assert.deepEqual(await site.api("GET", `/links/${link.id}`), link);
});

test("rules and a split are edited without JSON, and can be tried", async (t) => {
  const { site, tab } = await asAdmin(t, { refusals: [400] });
  const { id } = await site.api("POST", "/links", { url: "https://example.com/" });
  await tab.goto(`${site.url}/app/links/${id}/edit`);
  await unfold(tab, "By device");
  const [first, second] = [0, 1].map((at) => tab.locator(".rule").nth(at));
  await press(tab, "Add rule");
  await first.getByLabel("Add condition").selectOption("country");
  await type(first, { "Country is": "Germany, at", "Then go to": "example.com/de" });
  await press(tab, "Add rule");
  await second.getByLabel("Add condition").selectOption("os");
  await second.getByLabel("iOS", { exact: true }).check();
  await type(second, { "Then go to": "file:///app" });
  await press(second, "Move up");
  await unfold(tab, "Split test");
  await press(tab, "Add variant");
  await type(tab, { "Variant B": "https://example.com/b", "Weight of B": "150" });
  await unfold(tab, "Advanced");
  await type(tab, { Aliases: "other" });
  await press(tab, "Save changes");
  await first.getByRole("alert").waitFor();
  await type(first, { "Then go to": "https://example.com/ios" });
  await submit(tab, "Save changes");

  const { rules, variants, aliases } = await site.api("GET", `/links/${id}`);
  assert.deepEqual(rules, [
    { when: { os: ["iOS"] }, url: "https://example.com/ios" },
    { when: { country: ["DE", "AT"] }, url: "https://example.com/de" },
  ]);
  assert.deepEqual(
    [variants, aliases],
    [
      [
        { url: "https://example.com/", weight: 50 },
        { url: "https://example.com/b", weight: 150 },
      ],
      ["other"],
    ],
  );

  await open(tab, "Test a visitor");
  await see(tab, "B · 75%");
  await tab.getByLabel("Country").selectOption("AT");
  await see(tab, "Rule 2 decides: country is Germany or Austria");

  await tab.request.get(`${site.url}/other`, {
    maxRedirects: 0,
    headers: {
      "user-agent":
        "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.1 Mobile/15E148 Safari/604.1",
    },
  });
  await open(tab, "Statistics");
  await see(tab.locator("#rankings"), "Rule 1 example.com/ios");
});

test("the list is searched, paged and changed in bulk, and markup in it stays text", async (t) => {
  const { site, tab } = await asAdmin(t);
  const markup = "<img src=x onerror=alert(1)>";
  const links = Array.from({ length: 60 }, (_, at) => ({
    url: `https://example.com/${at}`,
    title: at < 3 ? `Poster ${markup}` : null,
  }));
  await site.api("POST", "/links/batch", { links });
  await tab.reload();
  await press(tab, "Show more");
  await rows(tab, 60);
  await type(tab, { Search: "post" });
  await rows(tab, 3);
  await see(tab, markup);

  const bulk = tab.locator("#bulk");
  await tab.getByLabel("Select all").check();
  await press(bulk, "Tag");
  await type(tab, { "Tags to add": markup });
  await press(tab, "Add tags");
  await see(tab, "3 links tagged");
  await tab.getByLabel("Select all").check();
  await press(bulk, "Disable");
  await see(tab, "3 links disabled");
  await type(tab, { Search: "" });
  await rows(tab, 50);
  await tab.getByLabel("Status", { exact: true }).selectOption("disabled");
  await rows(tab, 3);

  await press(tab.locator("#links > li").first(), "Delete");
  await press(tab.getByRole("dialog"), "Cancel");
  assert.equal((await site.api("GET", `/links?tag=${markup}`)).items.length, 3);
  await press(tab.locator("#links > li").first(), "Delete");
  await press(tab.getByRole("dialog"), "Delete");
  await rows(tab, 2);
  await tab.getByLabel("Select all").check();
  await press(bulk, "Delete");
  await press(tab.getByRole("dialog"), "Delete");
  await see(tab, "No links match");
  assert.equal((await site.api("GET", "/links?limit=100")).items.length, 57);
});

test("QR codes, as PNG and SVG and in colour, decode to the short URL marked as a scan", async (t) => {
  const { site, tab } = await asAdmin(t);
  const link = await site.api("POST", "/links", {
    url: "https://example.com/",
    code: "메뉴",
    startsAt: "2090-01-01T00:00:00Z",
  });
  await site.api("POST", "/links", { url: "https://example.com/other" });
  await tab.goto(`${site.url}/app/links/${link.id}`);
  const scanner = await tab.context().newPage();
  for (const [format, kind] of [
    ["png", "image/png"],
    ["svg", "image/svg+xml"],
  ]) {
    await press(tab, "QR code");
    await tab.getByLabel("Format").selectOption(format);
    await type(tab, { "Size in pixels": "200", Colour: "#4f46e5" });
    const [download] = await Promise.all([tab.waitForEvent("download"), press(tab, "Download")]);
    const { side, pixels } = await scanner.evaluate(
      async (src) => {
        const image = Object.assign(new Image(), { src });
        await image.decode();
        const canvas = new OffscreenCanvas(image.width, image.height).getContext("2d");
        canvas?.drawImage(image, 0, 0);
        return { side: image.width, pixels: canvas?.getImageData(0, 0, image.width, image.height).data.join() ?? "" };
      },
      `data:${kind};base64,${readFileSync(await download.path(), "base64")}`,
    );
    assert.equal(side, 200);
    assert(pixels.includes("79,70,229,255"));
    assert.equal(jsQR(Uint8ClampedArray.from(pixels.split(","), Number), side, side)?.data, `${link.shortUrl}?qr`);
  }

  await open(tab, "All links");
  await tab.getByLabel("Select all").check();
  await press(tab, "QR codes");
  const [archive] = await Promise.all([tab.waitForEvent("download"), press(tab, "Download")]);
  assert.match(readFileSync(await archive.path(), "latin1"), /^PK.*001-\w{7}\.png.*002-__\.png/s);
});

test("a file is tried, imported with a report, and exported again", async (t) => {
  const { site, tab } = await asAdmin(t);
  await open(tab, "Import & export");
  const buffer = Buffer.from(
    "code,url,clicks\nmenu,https://example.com/menu,500\nbad,javascript:void(0),0\n,https://example.com/new,0\n",
  );
  await tab.locator("input[type=file]").setInputFiles({ name: "old.csv", mimeType: "text/csv", buffer });
  await press(tab, "Dry run");
  await see(tab, "Dry run: nothing was written");
  await tab.getByRole("row", { name: /3.*Failed/ }).waitFor();
  assert.deepEqual((await site.api("GET", "/links")).items, []);
  await press(tab, "Import");
  await see(tab, "Import finished");
  const [generated] = (await site.api("GET", "/links?q=new")).items;
  for (const button of ["Old and new URLs", "Export CSV", "Export JSON Lines"]) {
    const [download] = await Promise.all([tab.waitForEvent("download"), press(tab, button)]);
    const file = readFileSync(await download.path(), "utf8");
    assert(file.includes("https://example.com/menu") && file.includes(generated.code), `${button}: ${file}`);
  }
  const [menu] = (await site.api("GET", "/links?code=menu")).items;
  await tab.goto(`${site.url}/app/links/${menu.id}`);
  await see(tab, "500 imported clicks without a date: counted only under All time");
});

test("the list tells of a block, a split and a title on a phone, and keeps typed tags and the focus", async (t) => {
  const { site, tab } = await asAdmin(t, { refusals: [400], viewport: { width: 375, height: 700 } });
  await site.api("POST", "/domains", { name: "bücher.test" });
  const variants = ["a", "b"].map((path) => ({ url: `https://example.com/${path}`, weight: 1 }));
  const split = await site.api("POST", "/links", { url: "https://example.com/", title: "Poster", variants });
  const spam = await site.api("POST", "/links", { url: "https://spam.example/", domain: "bücher.test", code: "win" });
  await site.api("POST", "/blocked-hosts", { host: "spam.example" });
  await tab.reload();
  for (const text of [/^Blocked$/, "Split between 2 targets", "Poster", "bücher.test"])
    await see(tab.locator("#links"), text);

  await tab.getByLabel("Select all").check();
  await press(tab, "Tag");
  await type(tab, { "Tags to add": "x".repeat(120) });
  await press(tab, "Add tags");
  await tab.locator("#added-tags[aria-invalid]").waitFor();
  await press(tab, "Cancel");
  await press(tab, "Disable");
  await tab.locator("#links input:focus").waitFor();

  await tab.goto(`${site.url}/app/links/${split.id}/edit`);
  await see(tab, "Visitors don't get this target");
  await type(tab, { Expires: "2090-01-01T00:00", Starts: "2091-01-01T00:00" });
  await press(tab, "Save changes");
  await see(tab, "“Starts” must be before “Expires”");

  await tab.goto(`${site.url}/app/blocked`);
  await type(tab, { "Short URL": spam.shortUrl });
  await press(tab, "Trace");
  await see(tab, "No account");
  await audit(tab);
  await submit(tab, "Open link");
  await see(tab, "Visitors are turned away");
});

test("arrow keys step through workspaces, and Enter switches", async (t) => {
  const { site, tab } = await asAdmin(t);
  await site.api("POST", "/workspaces", { name: "Other" });
  await tab.reload();
  await tab.getByLabel("Workspace").press("ArrowDown");
  await see(tab, /^Switch$/);
  await Promise.all([tab.waitForEvent("load"), tab.keyboard.press("Enter")]);
  assert.notEqual(await tab.getByLabel("Workspace").inputValue(), "1");
});

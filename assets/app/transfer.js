// Importing a file, with a dry run and a report, and exporting.

import { Problem, address, base, download, may, request } from "./api.js";
import { control, fill, find, h, icon, onClick, valuesOf } from "./dom.js";
import { counted, number } from "./format.js";
import { onSubmit } from "./forms.js";
import { table } from "./table.js";
import { badge } from "./ui.js";

const MOST_NOTES = 500;

/** @typedef {{event: string, line: number, reason: string, outcome?: string}} Note */
/** @typedef {{created: number, skipped: number, failed: number}} Totals */

/** The objects of a JSON Lines reply, as they arrive. @param {Response} response */
async function* events(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let piece; (piece = await reader?.read()) && !piece.done;) {
    const lines = (rest + piece.value).split("\n");
    rest = lines.pop() ?? "";
    yield* lines.filter(Boolean).map((line) => JSON.parse(line));
  }
}

/** @param {Totals} totals @param {Note[]} notes @param {number} noted @param {boolean} dryRun @param {() => Promise<void>} saveSheet */
function report({ created, skipped, failed }, notes, noted, dryRun, saveSheet) {
  const totals = { [dryRun ? "Would be created" : "Created"]: created, "Already there": skipped, Failed: failed };
  const rows = notes.map(({ event, line, reason }) => [
    String(line),
    event === "row" ? badge("Failed", "bad") : badge("Note", "warn"),
    reason,
  ]);
  const sheet = h("button", { class: "small", click: saveSheet }, icon("download"), "Old and new URLs");
  return h(
    "section",
    { class: "card flush" },
    h(
      "div",
      { class: "heading" },
      h("h2", {}, dryRun ? "Dry run: nothing was written" : "Import finished"),
      !dryRun && [sheet, h("a", { class: "button small", href: `${base}/app` }, "See the links")],
    ),
    h(
      "dl",
      { class: "totals" },
      Object.entries(totals).map(([name, count]) => h("div", {}, h("dt", {}, name), h("dd", {}, number(count)))),
    ),
    rows.length > 0 && table(["Line", "Result", "Reason"], rows),
    noted > notes.length &&
      h(
        "p",
        { class: "hint foot" },
        `And ${counted(noted - notes.length, "more row")}. The sheet of old and new URLs has every one.`,
      ),
  );
}

/** @param {HTMLFormElement} form */
function offerImport(form) {
  const [input, progress] = [control(form, "file"), find("#progress", HTMLProgressElement)];
  control(form, "tz").append(...Intl.supportedValuesOf("timeZone").map((name) => new Option(name)));
  input.addEventListener("change", () => {
    fill(find("#chosen"), input.files?.[0]?.name ?? "Choose a file, or drop it here");
    fill(find("#report"));
  });

  /** @param {boolean} dryRun */
  async function run(dryRun) {
    const [options, body] = [valuesOf(form), input.files?.[0]];
    /** @param {Query} query */
    const upload = (query) => request(address("/import", { ...options, ...query }), { method: "POST", body });
    // The rows are all there by then, so a dry run gives each one's short URL without writing.
    const saveSheet = async () =>
      download(await (await upload({ dryRun: true, reply: "sheet" })).blob(), "imported.csv");
    /** @type {Note[]} */
    const notes = [];
    let noted = 0;
    for await (const event of events(await upload({ dryRun, reply: "events" }))) {
      if (event.event === "progress") progress.value = event.done / (event.rows || 1);
      else if (event.event === "done")
        return fill(
          find("#report"),
          report(
            event,
            notes.sort((one, other) => one.line - other.line),
            noted,
            dryRun,
            saveSheet,
          ),
        );
      else if (event.event === "stopped") throw new Problem(event.reason);
      else if (noted++ < MOST_NOTES) notes.push(event);
    }
    throw new Problem("The connection ended early. Import the file again: what arrived will be skipped");
  }

  onSubmit(form, async ({ submitter }) => {
    fill(find("#report"));
    progress.removeAttribute("value");
    progress.hidden = false;
    await run(submitter?.getAttribute("value") !== "real").finally(() => (progress.hidden = true));
    find("#report").scrollIntoView({ block: "nearest" });
  });
}

if (may("create")) offerImport(find("#import", HTMLFormElement));
for (const format of ["csv", "jsonl"])
  onClick(`[data-export=${format}]`, () => download(address("/export", { format })));

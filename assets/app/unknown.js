// The admin's list of the codes that visitors ask for most and that no link has.

import { find } from "./dom.js";
import { number, when } from "./format.js";
import { pagedTable, twoLines } from "./table.js";
import { emptyState } from "./ui.js";

/** @typedef {{domain: string, code: string, requests: number, lastRequestedAt: string}} UnknownCode */

pagedTable(find("#unknown"), {
  path: "/stats/unknown-codes",
  headings: ["Code", "Requests", "Last asked for"],
  row: (/** @type {UnknownCode} */ { domain, code, requests, lastRequestedAt }) => [
    twoLines(code, domain),
    number(requests),
    when(lastRequestedAt),
  ],
  empty: emptyState("unknown", "Every visit found its link", "A code that visitors ask for in vain appears here."),
});

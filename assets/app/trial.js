// "Where would this visitor go?" The server answers, with the function that decides real visits.

import { context, get, latestOnly } from "./api.js";
import { control, fill, find, h, icon, settled, valuesOf } from "./dom.js";
import { capital, countries, fromLocal, letter } from "./format.js";
import { clearErrors, showProblem } from "./forms.js";
import { inWords } from "./routing.js";
import { badge } from "./ui.js";

/** @param {Link} link @param {Trial} trial */
function verdict(link, { outcome, destinations, asksPassword, asksConfirmation }) {
  const rule = outcome === "rule" ? (destinations[0].index ?? 0) : -1;
  const words = {
    target: "Goes to the target",
    rule: `Rule ${rule + 1} decides${link.rules[rule] ? `: ${inWords(link.rules[rule])}` : ""}`,
    split: "Enters the split",
    fallback: "The link is not working then, so the visitor goes to the fallback",
    notFound: "Gets “not found” (404)",
    gone: "Is told that the link is gone (410)",
  };
  const places = destinations.map(({ url, index, share }) =>
    h(
      "p",
      { class: "row" },
      icon("to"),
      outcome === "split" && badge(`${letter(index ?? 0)} · ${Math.round(share * 100)}%`, "accent"),
      h("code", {}, url),
    ),
  );
  const first = asksPassword ? "First they must give the password." : asksConfirmation && "First they must confirm.";
  return [h("strong", {}, words[outcome]), ...places, first && h("p", { class: "hint" }, first)];
}

/** @param {Link} link */
export function showTrial(link) {
  const [form, signal] = [find("#trial", HTMLFormElement), latestOnly()];
  control(form, "device").append(...context.devices.map((name) => new Option(capital(name), name)));
  control(form, "os").append(...context.systems.map((name) => new Option(name === "unknown" ? "Unknown" : name, name)));
  control(form, "country").append(...countries().map(({ code, name }) => new Option(name, code)));

  async function ask() {
    const visitor = valuesOf(form);
    try {
      const trial = await get(`/links/${link.id}/trial`, { ...visitor, at: fromLocal(visitor.at) }, signal());
      clearErrors(form);
      fill(find("#verdict"), verdict(link, trial));
    } catch (error) {
      showProblem(form, error, false);
    }
  }
  form.addEventListener("input", settled(ask));
  form.addEventListener("submit", (event) => event.preventDefault());
  return ask();
}

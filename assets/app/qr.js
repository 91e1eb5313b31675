// The dialog that shows and downloads QR codes.

import { address, claimWorkspace, download, request } from "./api.js";
import { find, h, stamp, valuesOf } from "./dom.js";
import { counted, readable } from "./format.js";
import { dialog } from "./ui.js";

/** Several come as a ZIP file. @param {Link[]} links */
export function showQr(links) {
  const [first, many] = [links[0], links.length > 1];
  const form = dialog({
    title: many ? `QR codes for ${counted(links.length, "link")}` : "QR code",
    body: [
      h("p", { class: "lead" }, many ? "One image for each, in a ZIP file." : readable(first.shortUrl)),
      stamp("qr-dialog"),
    ],
    action: "Download",
    async submit() {
      const look = valuesOf(form);
      const response = many
        ? await request(address("/links/qr", look), {
            method: "POST",
            body: JSON.stringify({ ids: links.map((link) => link.id) }),
          })
        : await request(address(`/links/${first.id}/qr`, look), {});
      download(await response.blob(), many ? "qr-codes.zip" : `${first.code}.${look.format}`);
    },
  });
  function preview() {
    const { color, background } = valuesOf(form);
    if (color !== background)
      find("img", HTMLImageElement, form).src = address(`/links/${first.id}/qr`, { color, background });
  }
  form.addEventListener("change", preview);
  claimWorkspace().then(preview);
}

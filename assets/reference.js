// Draws the API reference. The validator is off, because it would send the document's address elsewhere.

const reference = /** @type {HTMLElement} */ (document.getElementById("reference"));
/** @type {(options: object) => void} */
const draw = Reflect.get(window, "SwaggerUIBundle");

draw({ url: reference.dataset.document, domNode: reference, deepLinking: true, validatorUrl: null });

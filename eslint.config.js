// Lints every script. The type checker already reports names that are not defined.

import js from "@eslint/js";

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
  property,
  message: "What users and visitors typed must stay text: build nodes with dom.js.",
}));

export default [
  { ignores: ["target", ".tools"] },
  js.configs.recommended,
  {
    rules: {
      "no-undef": "off",
      "no-var": "error",
      "prefer-const": ["error", { destructuring: "all" }],
      eqeqeq: ["error", "always", { null: "ignore" }],
      "no-restricted-properties": ["error", ...markup],
    },
  },
];

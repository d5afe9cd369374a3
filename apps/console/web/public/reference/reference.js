/* global SwaggerUIBundle, document, matchMedia */
document.documentElement.classList.toggle("dark-mode", matchMedia("(prefers-color-scheme: dark)").matches);

// For reading only: the REST routes may be at other addresses than this page, which reaches none but its own.
const withoutCredentials = { components: { AuthorizeBtnContainer: () => null, authorizeOperationBtn: () => null } };

SwaggerUIBundle({
  url: "../../openapi.json",
  dom_id: "#reference",
  plugins: [() => withoutCredentials],
  supportedSubmitMethods: [],
  validatorUrl: null,
  deepLinking: true,
  docExpansion: "none",
  defaultModelsExpandDepth: -1,
  syntaxHighlight: false,
});

/* global SwaggerUIBundle, document, location, matchMedia */
const dark = matchMedia("(prefers-color-scheme: dark)");
const followScheme = () => document.documentElement.classList.toggle("dark-mode", dark.matches);
dark.addEventListener("change", followScheme);
followScheme();

// For reading only: the REST routes may be at other addresses than this page, which reaches none but its own.
const plain = ({ React }) => ({
  components: {
    AuthorizeBtnContainer: () => null,
    authorizeOperationBtn: () => null,
    // A link inside each route's button would be lost on a screen reader.
    DeepLink: ({ text }) => React.createElement("span", null, text),
  },
});

SwaggerUIBundle({
  url: new URL("../../openapi.json", location.href).href,
  dom_id: "#reference",
  plugins: [plain],
  supportedSubmitMethods: [],
  validatorUrl: null,
  deepLinking: true,
  docExpansion: "none",
  defaultModelsExpandDepth: -1,
  syntaxHighlight: false,
});

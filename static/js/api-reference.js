// Swagger UI, told to ask no outside validator and to keep no token in the browser.

window.SwaggerUIBundle({
  dom_id: "#reference",
  spec: JSON.parse(document.getElementById("description").textContent),
  validatorUrl: null,
  persistAuthorization: false,
  supportedSubmitMethods: ["get"], // it fills forms with made-up values, which must never be imported
  defaultModelsExpandDepth: -1,
});

// Swagger UI, told to ask no outside validator and to keep no token in the browser.

window.SwaggerUIBundle({
  dom_id: "#reference",
  spec: JSON.parse(document.getElementById("description").textContent),
  validatorUrl: null,
  persistAuthorization: false,
  defaultModelsExpandDepth: -1,
});

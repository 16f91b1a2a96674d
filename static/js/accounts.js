// A code works once, and a password is shown once: a double click must not send a form twice.
const AGAIN_MS = 5000;
let sent = 0;

addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (Date.now() - sent < AGAIN_MS) event.preventDefault();
  else sent = Date.now();
});
document.querySelector("[data-print]")?.addEventListener("click", () => print());

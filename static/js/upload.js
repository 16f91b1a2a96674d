// A large file takes minutes to send: say so, and let it be sent only once.
const form = document.querySelector("form.upload");
const meter = form.querySelector(".meter");

form.addEventListener("submit", (event) => {
  if (!meter.hidden) event.preventDefault();
  meter.hidden = false;
});
addEventListener("pageshow", () => { meter.hidden = true; });

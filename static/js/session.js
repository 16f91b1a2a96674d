// Tells the server that someone is at the screen, warns before the session ends, and then takes the page away.
// The server keeps the time: another tab may have been in use.
const REPORT_MS = 60_000;
const WARN_MS = 120_000;
const warning = document.getElementById("session");
const { url, signIn, token, left } = warning.dataset;

let ends = Date.now() + left * 1000;
let asked = Date.now();
let isAsking = false;
let wasUsed = false;
let isUploading = false;

async function ask() {
  if (isAsking) return;
  const method = wasUsed && Date.now() < ends ? "POST" : "GET";
  [isAsking, wasUsed, asked] = [true, false, Date.now()];
  try {
    const headers = { Accept: "application/json", "X-CSRFToken": currentToken() };
    const answer = await fetch(url, { method, headers, signal: AbortSignal.timeout(10_000) });
    if (answer.status === 401) return leave();
    const clock = await answer.json();
    ends = Date.now() + clock.left * 1000;
    warning.textContent = clock.idles
      ? "You will soon be signed out. Press a key or touch the screen to stay."
      : "This session is nearly 12 hours old, and will soon end. Save your work, then sign in again.";
    warning.hidden = ends - Date.now() > WARN_MS;
    document.body.hidden = false;
  } catch {
    if (Date.now() >= ends) leave(); // with no connection, the records still go from the screen
  } finally {
    isAsking = false;
  }
}

/** Signing in again in another tab replaces the token that this page was made with. */
function currentToken() {
  return document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? token;
}

function leave() {
  document.body.hidden = true;
  if (isUploading) return; // going elsewhere would abandon the file
  clearInterval(ticking);
  location.replace(`${signIn}?${new URLSearchParams({ next: location.pathname + location.search })}`);
}

function tick() {
  const now = Date.now();
  if (now >= ends) document.body.hidden = true;
  const isNearTheEnd = ends - now < WARN_MS && (wasUsed || now - asked > REPORT_MS / 4);
  if (now >= ends || isNearTheEnd || (wasUsed && now - asked > REPORT_MS)) ask();
}

const ticking = setInterval(tick, 2000);
for (const kind of ["pointerdown", "keydown", "wheel"]) {
  addEventListener(kind, () => { wasUsed = true; }, { capture: true, passive: true });
}
addEventListener("submit", (event) => {
  isUploading ||= event.target.enctype === "multipart/form-data" && !event.defaultPrevented && !event.target.target;
});
document.addEventListener("visibilitychange", () => {
  if (document.hidden) return;
  tick();
  ask();
});

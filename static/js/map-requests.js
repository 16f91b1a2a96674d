// Requests for JSON. A failure is an answer too, with an `error` to show.

const MOST_TRIES = 30;

/** A busy server says when to ask again. */
async function patiently(url, options) {
  for (let tries = 1; ; tries++) {
    const response = await fetch(url, options);
    if (response.status !== 429 || tries === MOST_TRIES) return response;
    await new Promise((resume) => setTimeout(resume, (0.5 + Math.random()) * 1000 * (response.headers.get("Retry-After") ?? 1)));
  }
}

export async function ask(url, options = {}) {
  try {
    const response = await patiently(url, { ...options, headers: { Accept: "application/json" } });
    if (response.ok || response.headers.get("Content-Type") === "application/json") return await response.json();
    return { error: `The server refused that (${response.status}). Reload the page, and try a simpler view.` };
  } catch {
    return { error: "The server did not answer. Check the connection, then reload the page." };
  }
}

/** An `ask` that first abandons its last request. An abandoned request never settles. */
export function latestOnly() {
  let current;
  const latest = async (url) => {
    latest.abandon();
    const { signal } = (current = new AbortController());
    const answer = await ask(url, { signal });
    return signal.aborted ? new Promise(() => {}) : answer;
  };
  latest.abandon = () => current?.abort();
  return latest;
}

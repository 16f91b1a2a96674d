// Requests for JSON of which only the latest matters.

/** A function that fetches, first abandoning its last request. An abandoned request never settles. */
export function latestOnly() {
  let current;
  const ask = async (url) => {
    ask.abandon();
    const { signal } = (current = new AbortController());
    let answer;
    try {
      answer = await (await fetch(url, { signal, headers: { Accept: "application/json" } })).json();
    } catch {
      answer = { error: "The server did not answer. Check the connection, then reload the page." };
    }
    return signal.aborted ? new Promise(() => {}) : answer;
  };
  ask.abandon = () => current?.abort();
  return ask;
}

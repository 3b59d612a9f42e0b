// Shows the schedule as it is typed, by asking for the page that the form would load.
(() => {
  const form = document.getElementById("schedule");
  const language = document.getElementById("language");
  const DEBOUNCE_MS = 200;
  let timer, request;

  function query() {
    const filled = [...new FormData(form)].filter(([, value]) => value.trim());
    // With no field at all the page would show its first example.
    return new URLSearchParams(filled.length ? filled : { name: "" });
  }

  function showProblem(id) {
    document.getElementById("verdict").replaceChildren(document.getElementById(id).content.cloneNode(true));
    document.getElementById("result").replaceChildren();
  }

  async function update() {
    request?.abort();
    request = new AbortController();
    // Whatever the answer, reloading or signing in then leads back to what was typed.
    history.replaceState(null, "", `${form.action}?${query()}`);
    try {
      const response = await fetch(location.href, { signal: request.signal });
      if (response.status === 401) return showProblem("signed-out");
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      for (const id of ["verdict", "result"]) {
        document.getElementById(id).replaceChildren(...page.getElementById(id).childNodes);
      }
    } catch (error) {
      if (error.name !== "AbortError") showProblem("offline");
    }
  }

  form.addEventListener("input", () => {
    language.href = `?${query()}&lang=${language.hreflang}`;
    clearTimeout(timer);
    timer = setTimeout(update, DEBOUNCE_MS);
  });
})();

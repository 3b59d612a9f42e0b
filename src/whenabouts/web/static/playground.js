// Shows the schedule as it is typed, by asking for the page that the form would load.
(() => {
  const form = document.getElementById("schedule");
  const language = document.getElementById("language");
  const DEBOUNCE_MS = 200;
  let timer, request;

  const query = () => new URLSearchParams([...new FormData(form)].filter(([name, value]) => name !== "cadence" && value.trim()));

  // Filling in another cadence clears the fields that do not go with it.
  function chooseCadence(field) {
    const [chosen, before] = [field.dataset.selects, form.elements.cadence.value];
    if (!chosen || chosen === before || !field.value.trim()) return;
    form.elements.cadence.value = chosen;
    if (!before) return;
    for (const other of form.querySelectorAll("[data-belongs-to]")) {
      if (!other.dataset.belongsTo.split(" ").includes(chosen)) other.value = "";
    }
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

  form.addEventListener("input", (event) => {
    chooseCadence(event.target);
    language.href = `?${query()}&lang=${language.hreflang}`;
    clearTimeout(timer);
    timer = setTimeout(update, DEBOUNCE_MS);
  });
})();

// Shows the schedule as it is typed, by asking for the page that the form would load.
(() => {
  const form = document.getElementById("schedule");
  const PAUSE_MS = 200;
  let timer, request;

  async function update() {
    request?.abort();
    request = new AbortController();
    const filled = [...new FormData(form)].filter(([, value]) => value.trim());
    // With no field at all the page would show its first example.
    const address = `${form.action}?${new URLSearchParams(filled.length ? filled : { name: "" })}`;
    try {
      const response = await fetch(address, { signal: request.signal });
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      for (const id of ["verdict", "result"]) {
        document.getElementById(id).replaceChildren(...page.getElementById(id).childNodes);
      }
      history.replaceState(null, "", address);
    } catch (error) {
      if (error.name === "AbortError") return;
      const notice = document.createElement("p");
      notice.className = "notice bad";
      notice.textContent = form.dataset.offline;
      document.getElementById("verdict").replaceChildren(notice);
      document.getElementById("result").replaceChildren();
    }
  }

  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(update, PAUSE_MS);
  });
})();

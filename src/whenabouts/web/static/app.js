// Countdowns, double clicks, and refreshing of [data-live]. Every page also works without this.
(() => {
  "use strict";
  const REFRESH_MS = 3000;
  const TIMEOUT_MS = 10000;
  const DOUBLE_CLICK_MS = 700;
  const DOUBLE_CLICK_PIXELS = 5;
  const root = document.documentElement;

  // Countdowns go by the server's clock, since the reader's may be wrong.
  let clockOffset = 0;
  const setClock = (page) => (clockOffset = Date.parse(page.body.dataset.now) - Date.now());

  function inWords(seconds) {
    const words = document.body.dataset;
    // A moment that has just passed is being run, and the next refresh will say so.
    if (seconds < 1) return seconds < -10 ? words.overdue : words.due;
    const part = (unit, count) => words[unit].replace("#", Math.floor(count));
    const [minutes, hours] = [seconds / 60, seconds / 3600];
    let length = `${part("d", hours / 24)} ${part("h", hours % 24)}`;
    if (hours < 24) length = `${part("h", hours)} ${part("m", minutes % 60)}`;
    if (hours < 1) length = part("m", minutes);
    if (minutes < 1) length = part("s", seconds);
    return words.wait.replace("#", length);
  }

  function tick(page = document) {
    for (const time of page.querySelectorAll("time[data-countdown]")) {
      const text = inWords((Date.parse(time.dateTime) - Date.now() - clockOffset) / 1000);
      if (time.textContent !== text && !isSelected(time)) time.textContent = text;
    }
  }

  function isSelected(node) {
    const selection = getSelection();
    return !selection.isCollapsed && selection.containsNode(node, true);
  }

  const isEdited = (field) =>
    field.options
      ? [...field.options].some((option) => option.selected !== option.defaultSelected)
      : field.value !== field.defaultValue;

  function isInUse(node) {
    if (isSelected(node)) return true;
    if (!(node instanceof Element)) return false;
    const within = (selector) => [node, ...node.querySelectorAll(selector)].filter((each) => each.matches(selector));
    return (
      node.contains(document.activeElement) ||
      within("details[open], :active").length > 0 ||
      within("input, textarea, select").some(isEdited)
    );
  }

  const isSame = (one, other) => one.nodeName === other.nodeName && one.id === other.id;
  const isList = (node) => node.hasAttribute("data-rows");

  // Changes as little as it can, and leaves alone whatever the reader is using.
  function update(old, fresh) {
    // A form keeps its id, so that the server knows it if it is sent again.
    if (old.isEqualNode(fresh) || (old.name === "form_id" && fresh.name === "form_id")) return;
    if (old instanceof Element && isSame(old, fresh) && !old.matches("a, button, input, textarea, select")) {
      const [oldChildren, freshChildren] = [[...old.childNodes], [...fresh.childNodes]];
      const alike = oldChildren.length === freshChildren.length && oldChildren.every((each, at) => isSame(each, freshChildren[at]));
      if (alike || isList(old)) {
        copyAttributes(old, fresh);
        if (alike) oldChildren.forEach((each, at) => update(each, freshChildren[at]));
        else updateRows(old, fresh);
        return;
      }
    }
    if (!isInUse(old)) old.replaceWith(fresh);
  }

  function copyAttributes(old, fresh) {
    for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
      const value = fresh.getAttribute(name);
      if (name === "open" || value === old.getAttribute(name)) continue;
      if (value === null) old.removeAttribute(name);
      else old.setAttribute(name, value);
    }
  }

  // The children of [data-rows] have ids. None is ever moved, since moving drops the focus.
  function updateRows(old, fresh) {
    const leaving = new Map([...old.children].map((row) => [row.id, row]));
    let before = null;
    for (const row of [...fresh.children]) {
      const kept = leaving.get(row.id);
      leaving.delete(row.id);
      if (kept) update(kept, row);
      else if (before) before.after(row);
      else old.prepend(row);
      before = kept?.isConnected ? kept : row;
    }
    for (const row of leaving.values()) if (!isInUse(row)) row.remove();
  }

  // The next page can arrive between the two clicks, and put another button under the pointer.
  function ignoreSecondClick(event) {
    const isByPointer = event.detail > 0;
    if (!isByPointer || !event.target.closest("form[method=post] button")) return;
    const click = { at: Date.now(), x: event.clientX, y: event.clientY };
    try {
      const last = JSON.parse(sessionStorage.whenaboutsClick ?? "{}");
      const isNear = Math.hypot(click.x - last.x, click.y - last.y) <= DOUBLE_CLICK_PIXELS;
      if (isNear && Math.abs(click.at - last.at) < DOUBLE_CLICK_MS) event.preventDefault();
      else sessionStorage.whenaboutsClick = JSON.stringify(click);
    } catch {}
  }

  async function refresh() {
    const address = location.href;
    let problem = "unreachable";
    try {
      const signal = AbortSignal.timeout(TIMEOUT_MS);
      const response = await fetch(address, { headers: { "X-Refresh": "1" }, cache: "no-store", signal });
      if (response.status < 500) problem = "refused";
      if (response.ok) {
        const page = new DOMParser().parseFromString(await response.text(), "text/html");
        problem = null;
        if (address === location.href && page.documentElement.lang === root.lang) show(page);
      }
    } catch {
      problem = "unreachable";
    }
    for (const id of ["unreachable", "refused"]) document.getElementById(id).hidden = id !== problem;
  }

  function show(page) {
    setClock(page);
    tick(page);
    for (const old of document.querySelectorAll("[data-live][id]")) {
      const fresh = page.getElementById(old.id);
      if (fresh) update(old, fresh);
    }
  }

  async function keepRefreshing() {
    if (!document.hidden && document.querySelector("[data-live]")) await refresh();
    setTimeout(keepRefreshing, REFRESH_MS);
  }

  // A page that Back restores from memory has forms whose ids may have been used.
  addEventListener("pageshow", (event) => event.persisted && document.querySelector("[name=form_id]") && location.reload());
  document.addEventListener("click", ignoreSecondClick);
  document.addEventListener("DOMContentLoaded", () => {
    setClock(document);
    setInterval(() => tick(), 1000);
    setTimeout(keepRefreshing, REFRESH_MS);
  });
})();

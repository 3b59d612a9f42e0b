// Removes a notice once it has stopped being true. Each refresh brings the list of those.
(() => {
  "use strict";
  const READING_TIME_MS = 4000;

  function removeOutdated() {
    const outdated = [...document.querySelectorAll("#outdated i")].map((each) => each.dataset.text);
    for (const notice of document.querySelectorAll("main > .notice[role=status]")) {
      if (outdated.includes(notice.textContent.trim())) notice.remove();
    }
  }

  setTimeout(() => setInterval(removeOutdated, 500), READING_TIME_MS);
})();

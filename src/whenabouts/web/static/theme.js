// The light and dark themes. The sign-in page uses this too, so it is served without the token.
(() => {
  "use strict";
  const root = document.documentElement;
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : systemIsDark.matches);

  // Storage throws where the browser blocks it; the choice then lasts for this page.
  try {
    if (localStorage.whenaboutsTheme) root.dataset.theme = localStorage.whenaboutsTheme;
  } catch {}

  function setUpThemeButton(button) {
    const show = () => button.setAttribute("aria-pressed", isDark());
    button.hidden = false;
    button.addEventListener("click", () => {
      const dark = !isDark();
      // Choosing what the system has means following the system again.
      const theme = dark === systemIsDark.matches ? "" : dark ? "dark" : "light";
      if (theme) root.dataset.theme = theme;
      else delete root.dataset.theme;
      try {
        localStorage.whenaboutsTheme = theme;
      } catch {}
      show();
    });
    systemIsDark.addEventListener("change", show);
    show();
  }

  document.addEventListener("DOMContentLoaded", () => setUpThemeButton(document.getElementById("theme")));
})();

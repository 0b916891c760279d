// Shows what stands behind a claim beside its marker. Without this script a marker is a link to its note.
(() => {
  const content = document.querySelector(".md-content__inner");
  if (!content) return;
  const card = Object.assign(document.createElement("div"), { hidden: true, role: "dialog" });
  card.setAttribute("aria-label", "What stands behind this claim");
  content.append(card);
  let shown = null; // the marker whose note the card holds
  let held = false; // by a click, until the next one
  let timer;

  function show(marker) {
    clearTimeout(timer);
    const note = document.getElementById(`claim:${marker.dataset.claim}`);
    if (!note) return;
    if (marker !== shown) {
      shown = marker;
      card.className = `gl-popover ${note.className}`;
      card.replaceChildren(...note.cloneNode(true).childNodes);
      const run = document.getElementById(`probe:${note.dataset.check}`)?.querySelector(".gl-run");
      if (run) card.append(run.cloneNode(true));
      card.hidden = false;
    }
    place(marker.getBoundingClientRect()); // even if it is open, since the page may have scrolled
  }

  // Below the marker, or above it, or beside it; over it only if the window has no other room.
  function place(mark) {
    const gap = 8;
    const { clientWidth, clientHeight } = document.documentElement;
    card.style.maxHeight = `${clientHeight - 2 * gap}px`;
    const { offsetWidth: width, offsetHeight: height } = card;
    const fits = (size, room) => (start) => start >= gap && start + size + gap <= room;
    const within = (start, size, room) => Math.max(gap, Math.min(start, room - size - gap));
    const clear = [mark.bottom + gap, mark.top - gap - height].find(fits(height, clientHeight));
    const beside = clear ? undefined : [mark.right + gap, mark.left - gap - width].find(fits(width, clientWidth));
    const origin = card.offsetParent.getBoundingClientRect();
    card.style.left = `${(beside ?? within(mark.left - width / 3, width, clientWidth)) - origin.left}px`;
    card.style.top = `${(clear ?? within(mark.top - height / 2, height, clientHeight)) - origin.top}px`;
  }

  function hide() {
    clearTimeout(timer);
    card.hidden = true;
    shown = null;
    held = false;
  }

  function hideSoon() {
    if (!held) timer = setTimeout(hide, 250);
  }

  for (const marker of content.querySelectorAll("a[data-claim]")) {
    // Not mouseenter or focus: both also fire when a link leads here, and the card would open unasked.
    marker.addEventListener("mousemove", () => {
      clearTimeout(timer);
      if (!held) timer = setTimeout(() => show(marker), 120);
    });
    marker.addEventListener("mouseleave", () => {
      clearTimeout(timer);
      hideSoon();
    });
    marker.addEventListener("keyup", (event) => event.key === "Tab" && show(marker));
    marker.addEventListener("blur", hideSoon);
    marker.addEventListener("click", (event) => {
      if (event.detail === 0) return hide(); // the keyboard goes on to the note, where its links can be reached
      event.preventDefault();
      if (held && marker === shown) return hide();
      show(marker);
      held = true;
    });
  }
  card.addEventListener("mouseenter", () => clearTimeout(timer));
  card.addEventListener("mouseleave", hideSoon);
  document.addEventListener("keydown", (event) => event.key === "Escape" && hide());
  document.addEventListener("click", (event) => event.target.closest("[data-claim], .gl-popover") || hide());
})();

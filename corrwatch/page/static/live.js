// Keeps the page up to date in place.
"use strict";

(() => {
  const PAUSE_MS = 3000;
  const PATIENCE_MS = 10000;
  const versions = new WeakMap();
  let lastAnswer = new Date();

  /** What makes a node the same one after an update. A link never turns into one to another place. */
  function keyOf(node) {
    if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeName;
    const { id, dataset, nodeName } = node;
    const plot = node.matches("figure, [data-figure]") && (node.ariaLabel ?? node.querySelector("h3").textContent);
    return `${nodeName} ${id || dataset.key || node.getAttribute("href") || plot || node.classList[0]}`;
  }

  /** Makes the children of `old` equal to those of `fresh`, touching only what differs. */
  function patchChildren(old, fresh) {
    const served = [...old.childNodes].filter((node) => !node.classList?.contains("plot-tools"));
    const spare = Map.groupBy(served, keyOf);
    const pairs = [...fresh.childNodes].map((node) => [spare.get(keyOf(node))?.shift(), node]);
    for (const extra of [...spare.values()].flat()) {
      plots.discard(extra);
      extra.remove();
    }
    let next = old.firstChild;
    for (const [present, node] of pairs) {
      while (next?.classList?.contains("plot-tools")) next = next.nextSibling;
      if (present && present === next) next = next.nextSibling;
      else old.insertBefore(present ?? node, next);
      if (present) patch(present, node);
    }
  }

  function patch(old, fresh) {
    if (old.nodeType !== Node.ELEMENT_NODE) {
      if (old.data !== fresh.data) old.data = fresh.data;
      return;
    }
    // The reader owns whether a <details> is open, and plotly owns a plot's class and style.
    const ours = (name) => !["open", "aria-busy"].includes(name) && !(old.dataset.figure && ["class", "style"].includes(name));
    for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()].filter(ours))) {
      if (!fresh.hasAttribute(name)) old.removeAttribute(name);
      else if (old.getAttribute(name) !== fresh.getAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    }
    if (!old.dataset.figure && !old.dataset.part) patchChildren(old, fresh);
  }

  /** Brings an element up to date with the <main> at `url`. The browser's cache makes no change a 304. */
  async function refresh(element, url) {
    const response = await fetch(url, { cache: "no-cache", signal: AbortSignal.timeout(PATIENCE_MS) });
    if (response.status >= 500) throw new Error(response.statusText);
    const text = await response.text();
    const version = response.headers.get("ETag");
    if (version && version === versions.get(element)) return;
    const page = new DOMParser().parseFromString(text, "text/html");
    // Another service has other banners, watches and scripts, and nothing of it belongs under ours.
    const { service } = page.documentElement.dataset;
    if (!service) throw new Error("Something other than corrwatch answers.");
    if (service !== document.documentElement.dataset.service) return location.reload();
    versions.set(element, version);
    const focused = document.activeElement;
    patchChildren(element, page.querySelector("main"));
    if (focused !== document.activeElement) focused.focus({ preventScroll: true });
    if (!element.dataset.part) document.title = page.title;
  }

  async function refreshParts() {
    for (const part of document.querySelectorAll("[data-part]")) {
      await refresh(part, part.dataset.part).then(
        () => part.removeAttribute("aria-busy"),
        () => part.setAttribute("aria-busy", "true"),
      );
    }
  }

  function showContact(answering) {
    document.body.classList.toggle("stale", !answering);
    document.querySelector(".lost").hidden = answering;
    if (answering) lastAnswer = new Date();
    else document.title = "Not answering · corrwatch";
    for (const time of document.querySelectorAll(".last-answer")) {
      time.textContent = `${lastAnswer.toISOString().slice(11, 19)} UTC`;
    }
  }

  async function follow() {
    const main = document.querySelector("main");
    showContact(true);
    await refreshParts();
    await plots.drawAll();
    document.documentElement.dataset.loaded = "";
    if (location.hash) document.getElementById(location.hash.slice(1))?.scrollIntoView();
    for (;;) {
      await new Promise((resume) => setTimeout(resume, PAUSE_MS));
      try {
        await refresh(main, location.pathname + location.search);
        showContact(true);
      } catch {
        versions.delete(main);
        showContact(false);
        continue;
      }
      // A tab in the background keeps only its title current.
      if (!document.hidden) await refreshParts().then(() => plots.drawAll());
    }
  }

  addEventListener("DOMContentLoaded", follow);
})();

// Opens a day from a plot. Markers are found by their distance on the screen, since plotly's own choice of a
// point goes by x alone, and among years of days it takes a neighbour.
"use strict";

(() => {
  const DOUBLE_CLICK_MS = 350;
  const DRAG_PIXELS = 5;
  const REACH = { mouse: 8, touch: 22 };
  const CLEAR_LEAD = 3; // A marker that is nearer than all others by so many pixels is the one that was meant.
  const popup = Object.assign(document.createElement("div"), { className: "card popup", hidden: true });
  let pinned = false;
  let pressed;
  let pending;

  const timeOf = (text) => Date.parse(text.length > 10 ? `${text.replace(" ", "T")}Z` : text);
  const nearest = (items) => items.sort((a, b) => a.distance - b.distance);

  /** The plot whose drawing area the pointer is in, with a function from data to distances from the pointer. */
  function under({ target, clientX, clientY }) {
    const plot = target.closest?.(".nsewdrag")?.closest("[data-opens]");
    if (!plot) return undefined;
    const box = target.getBoundingClientRect();
    const [left, right] = plot.layout.xaxis.range.map(timeOf);
    const [bottom, top] = plot.layout.yaxis.range;
    const dx = (day) => box.left + (box.width * (timeOf(day) - left)) / (right - left) - clientX;
    const dy = (value) => box.top + (box.height * (top - value)) / (top - bottom) - clientY;
    return { plot, dx, dy, traces: plot.data.filter((trace) => trace.visible !== "legendonly") };
  }

  function markersWithin({ traces, dx, dy }, reach) {
    const markers = traces.filter((trace) => trace.meta === "alerts").flatMap(({ x, y, hovertext }) =>
      x.map((day, index) => ({ day, note: plots.text(hovertext[index]), distance: Math.hypot(dx(day), dy(y[index])) })));
    return nearest(markers.filter(({ distance }) => distance <= reach));
  }

  /** The nearest day with a reading; on a timeline, the first day of the stay under the pointer. */
  function readingAt({ traces, dx }) {
    const stays = traces.flatMap((trace) => trace.base ?? []).filter((day) => dx(day) <= 0);
    const days = stays.length ? stays : traces.filter((trace) => !trace.meta).flatMap((trace) => trace.x);
    return nearest(days.map((day) => ({ day, note: "", distance: Math.abs(dx(day)) }))).slice(0, 1);
  }

  function show(plot, choices, { clientX, clientY }) {
    popup.replaceChildren(...choices.toSorted((a, b) => a.day.localeCompare(b.day)).map(({ day, note }) =>
      Object.assign(document.createElement("a"), { href: plot.dataset.opens + day, textContent: `${day} ${note} ›` })));
    popup.hidden = !choices.length;
    popup.classList.toggle("pinned", pinned);
    popup.style.left = "0";
    document.body.append(popup);
    popup.style.left = `${scrollX + Math.max(4, Math.min(clientX - 20, innerWidth - popup.offsetWidth - 20))}px`;
    popup.style.top = `${scrollY + clientY + 24}px`;
  }

  function close() {
    pinned = false;
    popup.hidden = true;
  }

  const meant = (markers) => (markers[1]?.distance - markers[0]?.distance < CLEAR_LEAD ? markers : markers.slice(0, 1));

  addEventListener("pointermove", (event) => {
    if (pinned || event.pointerType === "touch") return;
    const place = under(event);
    const markers = place ? meant(markersWithin(place, REACH.mouse)) : [];
    place?.plot.toggleAttribute("data-on-marker", markers.length > 0);
    if (markers.length) show(place.plot, markers, event);
    else close();
  });

  addEventListener("pointerdown", (event) => {
    if (!popup.contains(event.target)) close();
    const second = pending !== undefined;
    pending = clearTimeout(pending);
    pressed = event.button || second ? undefined : { place: under(event), x: event.clientX, y: event.clientY };
  }, true);

  addEventListener("pointerup", (event) => {
    const { place, x, y } = pressed ?? {};
    pressed = undefined;
    if (!place || Math.hypot(event.clientX - x, event.clientY - y) > DRAG_PIXELS) return;
    const touch = event.pointerType === "touch";
    const markers = touch ? markersWithin(place, REACH.touch) : meant(markersWithin(place, REACH.mouse));
    const choices = markers.length ? markers : readingAt(place);
    // It waits to see whether this is half of the double click that zooms out.
    pending = setTimeout(() => {
      pending = undefined;
      // A finger is no precise pointer, so a tap only offers the days.
      pinned = touch || choices.length !== 1;
      if (pinned) show(place.plot, choices, event);
      else location.assign(place.plot.dataset.opens + choices[0].day);
    }, DOUBLE_CLICK_MS);
  }, true);

  addEventListener("keydown", ({ key }) => key === "Escape" && close());
})();

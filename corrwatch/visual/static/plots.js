// Draws each element that has a `data-figure`, in the colours of theme.css.
"use strict";

const plots = (() => {
  const axis = {
    automargin: true,
    ticks: "",
    ticklabelstandoff: 4,
    gridcolor: "var(--grid)",
    linecolor: "var(--rule)",
    zerolinecolor: "var(--rule)",
    tickfont: { size: 11 },
    title: { font: { size: 11.5 }, standoff: 8 },
    exponentformat: "SI",
    minexponent: 4,
  };
  const spatialAxis = { gridcolor: "var(--rule)", zerolinecolor: "var(--rule)", tickfont: { size: 10 } };
  const camera = { eye: { x: 1.5, y: -1.5, z: 0.7 }, center: { z: -0.15 } };
  const template = {
    layout: {
      font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "var(--muted)" },
      paper_bgcolor: "var(--card)",
      plot_bgcolor: "var(--card)",
      margin: { l: 8, r: 8, t: 8, b: 8 },
      xaxis: { ...axis, showline: true, spikecolor: "var(--muted)", spikethickness: -2 },
      yaxis: axis,
      scene: { xaxis: spatialAxis, yaxis: spatialAxis, zaxis: spatialAxis, aspectmode: "cube", camera },
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", itemsizing: "trace", traceorder: "normal" },
      hoverlabel: { bgcolor: "var(--card)", bordercolor: "var(--rule)", font: { color: "var(--ink)" }, namelength: -1 },
      modebar: { bgcolor: "var(--card)", color: "var(--muted)", activecolor: "var(--accent)" },
      bargap: 0.25,
    },
    data: {
      bar: [{ marker: { line: { width: 0 } } }],
      heatmap: [{ colorbar: { thickness: 8, outlinewidth: 0, len: 0.8, xpad: 4, tickfont: { size: 10 } } }],
    },
  };
  // plotly's own toolbar lies over the plot, and no keyboard reaches it.
  const config = { displayModeBar: false, showTips: false };
  const touch = matchMedia("(pointer: coarse)");
  const drawn = new WeakMap();
  const held = new WeakSet(); // Plots that a finger zooms or turns.

  /** A copy with the theme's present colours in place of their names. */
  function themed(json) {
    const theme = getComputedStyle(document.documentElement);
    return JSON.parse(json.replace(/(color":|\d,)"var\((--[\w-]+)\)"/g,
      (_, key, name) => `${key}"${theme.getPropertyValue(name).trim()}"`));
  }

  function complete(trace) {
    if (trace.meta === "band") trace.fillcolor += "2b"; // The series' own colour, made translucent.
    if (trace.meta?.rows) {
      trace.hovertext = trace.meta.rows.map((row) => trace.meta.columns.map((column) => `${row} × ${column}`));
    }
    return trace;
  }

  /** An element's figure, in the present colours and for this width. */
  function figureOf(element, width) {
    const { data, layout, height } = themed(element.dataset.figure);
    layout.template = themed(JSON.stringify(template));
    // In a narrow plot, a few upright labels read better than many turned ones.
    if (width < 420 && data.every((trace) => trace.type === "scatter")) {
      layout.xaxis = { nticks: Math.floor(width / 75) + 1, tickangle: 0, automargin: "bottom", ...layout.xaxis };
    }
    // A camera's angle is fixed by the height, so in a narrow plot it steps back to keep the axes in view.
    if (layout.scene && width < 420) layout.scene.camera = { ...camera, eye: { x: 2.4, y: -2.4, z: 1.1 } };
    // Numbers would shrink with their cells until nobody could read them. The plot's table has them all.
    for (const trace of data.filter(({ texttemplate }) => texttemplate)) {
      const letters = Math.max(...trace.text.flat().map(({ length }) => length));
      if ((width - 110) / trace.z[0].length < 6.5 * letters) delete trace.texttemplate;
    }
    return { data: data.map(complete), layout, height };
  }

  async function draw(element) {
    const { data, layout } = figureOf(element, element.clientWidth);
    // A constant `uirevision` keeps the reader's zoom when new data is drawn.
    Object.assign(layout, { uirevision: true, autosize: true });
    // On a touch screen, dragging must scroll the page until the reader asks for more.
    if (touch.matches) Object.assign(layout, dragging(layout, held.has(element)));
    // Where a click opens a day, the page names the markers itself.
    for (const trace of data) if (trace.meta === "alerts" && element.dataset.opens) trace.hoverinfo = "skip";
    const first = !drawn.has(element);
    drawn.set(element, element.dataset.figure);
    await Plotly.react(element, data, layout, config);
    const table = element.parentNode?.querySelector(":scope > .plot-tools table");
    table?.replaceWith(tableOf(element));
    if (first && element.isConnected) {
      resizer.observe(element);
      element.after(tools(element));
    }
  }

  function dragging({ scene }, on) {
    return scene ? { scene: { ...scene, dragmode: on && "turntable" }, dragmode: on && "turntable" } : { dragmode: on && "zoom" };
  }

  /** A name as it was before `literal` in encoding.py hid it from plotly. */
  function text(value) {
    return typeof value === "string" && value.includes("&") ? new DOMParser().parseFromString(value, "text/html").body.textContent : value;
  }

  /** What a plot shows, as a header and rows. */
  function rowsOf(element) {
    const { data, layout } = JSON.parse(element.dataset.figure);
    const title = (axis, otherwise) => (layout.scene ?? layout)[`${axis}axis`]?.title?.text ?? otherwise;
    const [{ meta, z }] = data;
    if (meta?.rows) return [["", ...meta.columns], ...z.map((row, index) => [meta.rows[index], ...row])];
    if (meta === "stays") {
      const stays = data.flatMap(({ base = [], y, customdata }) => base.map((day, index) => [day, y[index], customdata[index]]));
      return [["from", "state", "days"], ...stays.sort()];
    }
    const traces = data.filter((trace) => trace.hoverinfo !== "skip");
    if (data.some((trace) => trace.base)) { // Lanes, whose marks say what they are.
      const marks = data.filter((trace) => !trace.base).flatMap(({ x, y, hovertext }) =>
        x.map((time, index) => [time, layout.yaxis.ticktext[Math.round(y[index])], hovertext[index].replaceAll("<br>", " ")]));
      return [["time", "lane", "note"], ...marks.sort()];
    }
    const [along, across] = data[0].orientation === "h" ? "yx" : "xy";
    if (layout.scene || traces.some((trace) => new Set(trace[along]).size < trace[along].length)) {
      const axes = layout.scene ? [..."xyz"] : [..."xy"];
      const points = traces.flatMap((trace) => trace.x.map((_, index) => [trace.name, ...axes.map((axis) => trace[axis][index]), trace.hovertext?.[index]]));
      return [["series", ...axes.map((axis) => title(axis, axis)), "note"], ...points];
    }
    const columns = traces.map((trace) => {
      const values = (trace.meta === "alerts" && trace.hovertext) || trace[across];
      return new Map(trace[along].map((key, index) => [key, values[index]]));
    });
    const keys = [...new Set(traces.flatMap((trace) => trace[along]))];
    const dated = /^\d{4}-\d\d-\d\d/.test(keys[0]);
    if (dated) keys.sort();
    return [[title(along, dated ? "date" : ""), ...traces.map(({ name }) => name)], ...keys.map((key) => [key, ...columns.map((column) => column.get(key))])];
  }

  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

  function tableOf(element) {
    const table = make("table", { ariaLabel: element.ariaLabel });
    table.append(...rowsOf(element).map((cells, row) => {
      const line = make("tr");
      line.append(...cells.map((cell, column) => make(row && column ? "td" : "th", { textContent: text(cell) ?? "", scope: row ? "row" : "col" })));
      return line;
    }));
    return table;
  }

  /** Text that a spreadsheet would run as a formula gets a ' before it, as in `corrwatch export`. */
  function saveCsv(element) {
    const field = (cell) => (typeof cell === "string" ? `"${text(cell).replace(/^[=+\-@\t\r']/, "'$&").replaceAll('"', '""')}"` : cell);
    const lines = rowsOf(element).map((cells) => `${cells.map(field).join(",")}\n`);
    const href = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
    make("a", { href, download: `${element.ariaLabel}.csv` }).click();
    URL.revokeObjectURL(href);
  }

  /** The buttons under a plot, and the place for its table. */
  function tools(element) {
    const bar = make("div", { className: "plot-tools", role: "group", ariaLabel: `Tools for ${element.ariaLabel}` });
    const box = make("div", { className: "scroll", tabIndex: 0, hidden: true });
    const button = (textContent, act) => bar.appendChild(make("button", { textContent, onclick: act }));
    const toggle = (label, act) => {
      const made = button(label, () => act((made.ariaPressed = `${made.ariaPressed === "false"}`) === "true"));
      made.ariaPressed = "false";
    };
    const redraw = () => draw(element).catch(reportError);
    if (touch.matches) toggle(element.layout.scene ? "Turn" : "Zoom", (on) => (held[on ? "add" : "delete"](element), redraw()));
    button("Reset", () => (Plotly.purge(element), redraw()));
    toggle("Table", (on) => {
      box.hidden = !on;
      box.replaceChildren(on ? tableOf(element) : "");
    });
    button("CSV", () => saveCsv(element));
    button("Image", () => Plotly.downloadImage(element, { filename: element.ariaLabel, scale: 2 }));
    bar.append(box);
    return bar;
  }

  /** Lets go of the plots in a node that is about to be removed. */
  function discard(node) {
    for (const element of [node, ...(node.querySelectorAll?.("[data-figure]") ?? [])].filter((one) => drawn.has(one))) {
      resizer.unobserve(element);
      element.parentNode.querySelector(":scope > .plot-tools")?.remove();
      Plotly.purge(element);
    }
  }

  const resizer = new ResizeObserver((entries) => {
    for (const { target, contentRect } of entries) {
      const { width, height } = target.querySelector(".main-svg")?.getBoundingClientRect() ?? contentRect;
      const misfit = Math.abs(width - contentRect.width) + Math.abs(height - contentRect.height);
      if (contentRect.width && misfit > 2) Plotly.Plots.resize(target);
    }
  });

  /** Draws what is new or changed, one plot at a time so that the page stays responsive. */
  async function drawAll({ force = false } = {}) {
    const elements = [...document.querySelectorAll("[data-figure]")];
    const stale = elements.filter((element) => force || drawn.get(element) !== element.dataset.figure);
    for (const element of stale) element.style.height = `${JSON.parse(element.dataset.figure).height}px`;
    for (const element of stale) {
      if (element.isConnected) await draw(element).catch(reportError);
      await new Promise((resume) => setTimeout(resume));
    }
    document.documentElement.dataset.drawn = "";
  }

  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => drawAll({ force: true }));
  addEventListener("DOMContentLoaded", () => drawAll());
  return { drawAll, discard, figureOf, text };
})();


// Draws each plot again for paper: whole, in the light colours, and as a picture that scales to the page.
// A browser lays out its pages as soon as `beforeprint` returns, so nothing here may wait for a timer or a frame.
{
  // In pixels, about a fifth more than A4 gives, which makes the lettering as small as that of the text.
  const widths = { wide: 800, half: 390, panel: 195 };

  /** WebGL does not print, so a cloud is shown from two sides: y over x, and z over x. */
  function flattened({ data, layout: { scene, ...layout }, height }) {
    const side = (axis, yaxis) => data.map(({ name, mode, marker, ...trace }) => (
      { type: "scatter", name, mode, marker: { ...marker, size: 3.5 }, x: trace.x, y: trace[axis], yaxis, showlegend: axis === "y" }));
    const axes = {
      xaxis: { ...scene.xaxis, anchor: "y2" },
      yaxis: { ...scene.yaxis, domain: [0.53, 1] },
      yaxis2: { ...scene.zaxis, domain: [0, 0.47] },
    };
    return { data: [...side("y", "y"), ...side("z", "y2")], layout: { ...layout, ...axes }, height };
  }

  async function drawForPaper(plot) {
    const size = plot.closest(".multiples") ? "panel" : plot.closest(".wide") ? "wide" : "half";
    const width = widths[size];
    const figure = plots.figureOf(plot, width);
    const { data, layout, height: onScreen } = figure.layout.scene ? flattened(figure) : figure;
    const height = data[0].type === "heatmap" ? Math.min(onScreen, 0.95 * width) : onScreen;
    const copy = Object.assign(document.createElement("div"), { className: "on-paper", role: "img", ariaLabel: plot.ariaLabel });
    plot.before(copy);
    await Plotly.newPlot(copy, data, { ...layout, width, height }, { staticPlot: true });
    for (const layer of copy.querySelectorAll(".main-svg")) layer.setAttribute("viewBox", `0 0 ${width} ${height}`);
    copy.style.aspectRatio = width / height;
    copy.dataset.drawn = "";
  }

  addEventListener("beforeprint", () => {
    const root = document.documentElement;
    root.classList.add("printing");
    for (const plot of document.querySelectorAll(".plot:not(.on-paper + *)")) drawForPaper(plot).catch(reportError);
    root.classList.remove("printing");
  });
}

// Draws the charts under `root`, and resolves to them. `onPick` hears what a click on a mark chooses.
function drawCharts(root, onPick) {
  const draw = async (element) => {
    const spec = JSON.parse(element.dataset.spec);
    element.removeAttribute("data-spec");
    const chart = await window.vegaEmbed(element, spec, { renderer: "svg", actions: false });
    chart.view.addEventListener("click", (_, item) => {
      if (onPick && item?.datum?.pick) onPick(item.datum.pick);
    });
    return chart;
  };
  return Promise.all([...root.querySelectorAll("[data-spec]")].map(draw));
}

export default {
  render({ model, el }) {
    const pick = (choice) => model.send({ pick: choice });
    let drawn = Promise.resolve([]);
    const release = (charts) => charts.forEach((chart) => chart.finalize());
    const show = () => {
      drawn.then(release);
      // Holds the page still while the charts are empty.
      el.style.minHeight = `${el.offsetHeight}px`;
      el.innerHTML = model.get("html");
      drawn = drawCharts(el, pick).finally(() => (el.style.minHeight = ""));
    };
    el.classList.add(...model.get("classes").split(" "), "live");
    el.addEventListener("click", (event) => {
      const row = event.target.closest("[data-pick]");
      if (row && !event.target.closest("a")) pick(row.dataset.pick);
    });
    model.on("change:html", show);
    model.on("change:is_busy", () => el.classList.toggle("busy", model.get("is_busy")));
    model.on("msg:custom", () => el.scrollIntoView({ block: "center", behavior: "smooth" }));
    show();
    return () => drawn.then(release);
  },
};

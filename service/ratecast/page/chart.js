// The rate history. The line stretches with its box; the labels are HTML, and so stay legible.

import { h, svg } from "./dom.js";

const STEPS = [0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10];

/** `through` is the last month, as in "2024-08", or null. */
export function historyChart(rates, through) {
  const [lowest, highest] = [Math.min(...rates), Math.max(...rates)];
  const step = STEPS.find((size) => highest - lowest <= 4 * size);
  const bottom = Math.floor(lowest / step);
  const steps = Math.max(1, Math.ceil(highest / step) - bottom);
  const ticks = Array.from({ length: steps + 1 }, (_, index) => (bottom + steps - index) * step);
  const last = rates.length - 1;
  const y = (rate) => bottom + steps - rate / step;
  const line = rates.map((rate, index) => `${index},${y(rate)}`).join(" ");
  const month = (index) => monthName(through, last - index);
  const rate = (index) => `${rates[index].toFixed(2)}%`;

  const plot = svg(
    "svg",
    {
      viewBox: `0 0 ${last} ${steps}`,
      preserveAspectRatio: "none",
      role: "img",
      "aria-label": `From ${rate(0)} to ${rate(last)}, over ${rates.length} months`,
    },
    ticks.map((_, index) => svg("path", { class: "grid", d: `M0 ${index}H${last}` })),
    svg("polygon", { points: `0,${steps} ${line} ${last},${steps}` }),
    svg("polyline", { points: line }),
    rates.map((_, index) =>
      svg(
        "rect",
        { x: index - 0.5, width: 1, height: steps },
        svg("title", {}, `${month(index)}: ${rate(index)}`),
      ),
    ),
  );
  return [
    h("p.headline", rate(last), " ", h("small", month(last))),
    h(
      "div.chart",
      h("div.levels", ticks.map((tick) => h("span", `${Number(tick.toFixed(2))}%`))),
      plot,
      h("div.months", h("span", month(0)), h("span", month(last))),
    ),
  ];
}

function monthName(through, back) {
  if (!through) return back ? `${back + 1} months before` : "last month";
  const [year, month] = through.split("-").map(Number);
  return new Date(year, month - 1 - back).toLocaleString("en", { month: "short", year: "numeric" });
}

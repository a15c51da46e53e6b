// A line chart of one metric, drawn at its real width so that its text keeps its size.

// Round values that cover low to high in about `count` steps.
function ticks(low, high, count) {
  if (high - low <= 1e-5 * Math.abs(high)) {
    const margin = Math.abs(high) / 10 || 1;
    [low, high] = [low - margin, high + margin];
  }
  const rough = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 2.5, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.floor(low / step + 1e-9);
  return Array.from({ length: Math.ceil(high / step - 1e-9) - first + 1 }, (_, i) => (first + i) * step);
}

function drawChart(holder, lines, axis, height) {
  const points = lines.flatMap((line) => line.points);
  if (points.length === 0) return holder.replaceChildren(soft("Nothing to show yet."));
  const extreme = (pick, column) => points.reduce((best, point) => pick(best, point[column]), points[0][column]);
  const width = holder.clientWidth;
  const yTicks = ticks(extreme(Math.min, 2), extreme(Math.max, 3), height / 50);
  const yLabels = yTicks.map((tick) => number(tick, 6));
  const [left, right, top, bottom] = [12 + 6.5 * Math.max(...yLabels.map((label) => label.length)), width - 14, 8, height - 22];
  const xEnd = extreme(Math.max, 0) || 1;
  const x = (value) => left + ((right - left) * value) / xEnd;
  const y = (value) => bottom - ((bottom - top) * (value - yTicks[0])) / (yTicks.at(-1) - yTicks[0]);
  const xText = (value) => (axis === 0 ? number(value) : `${number(value)} s`);
  const path = (list, column) => list.map((point) => `${x(point[0]).toFixed(1)},${y(point[column]).toFixed(1)}`).join(" ");

  const cursor = svg("line", { class: "cursor", y1: top, y2: bottom, visibility: "hidden" });
  const tip = html("div", { class: "tip", hidden: "" });
  const hide = () => {
    tip.hidden = true;
    cursor.setAttribute("visibility", "hidden");
  };
  const point = (event) => {
    const wanted = ((event.clientX - holder.getBoundingClientRect().left - left) / (right - left)) * xEnd;
    const [at] = points.reduce((best, each) => (Math.abs(each[0] - wanted) < Math.abs(best[0] - wanted) ? each : best));
    const readings = lines.map((line) => [line.group, valueAt(line.points, at)]).filter(([, value]) => value !== undefined);
    tip.replaceChildren(
      html("div", { class: "soft" }, xText(at), axis === 0 && " steps"),
      ...readings.sort((a, b) => b[1] - a[1]).slice(0, 12).map(([group, value]) =>
        html("div", {}, chip(group.colour), html("b", {}, number(value)), lines.length > 1 && ` ${group.label}`)),
    );
    tip.style.cssText = x(at) > width / 2 ? `left:${left}px` : "right:0";
    tip.hidden = false;
    filled(cursor, { x1: x(at), x2: x(at), visibility: "visible" }, []);
  };

  holder.replaceChildren(
    svg("svg", { height, role: "img", "aria-label": holder.dataset.title, pointermove: point, pointerdown: point, pointerleave: hide },
      yTicks.map((tick, i) => [
        svg("line", { x1: left, x2: right, y1: y(tick), y2: y(tick) }),
        svg("text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, yLabels[i]),
      ]),
      ticks(0, xEnd, Math.max(2, width / 80)).filter((tick) => tick <= xEnd * 1.001)
        .map((tick) => svg("text", { x: x(tick), y: height - 5, "text-anchor": "middle" }, xText(tick))),
      lines.filter((line) => line.group.runs.length > 1).map((line) =>
        svg("polygon", { points: `${path(line.points, 2)} ${path([...line.points].reverse(), 3)}`, fill: line.group.colour, opacity: 0.17 })),
      lines.map((line) => [
        svg("polyline", { points: path(line.points, 1), fill: "none", stroke: line.group.colour, "stroke-width": height > 200 ? 2 : 1.4, "stroke-linejoin": "round" }),
        line.points.length <= 25 && line.points.map((each) => svg("circle", { cx: x(each[0]), cy: y(each[1]), r: 2.5, fill: line.group.colour })),
      ]),
      cursor),
    tip,
  );
}

const chartRedraws = [];

function chart(groups, title, metric, axis, height) {
  const lines = groups.map((group) => ({ group, points: band(group, metric, axis) }));
  const holder = html("div", { class: "chart", "data-title": title, style: `height:${height}px` });
  const redraw = () => drawChart(holder, lines.filter((line) => line.group.shown), axis, height);
  chartRedraws.push(redraw);
  new ResizeObserver(redraw).observe(holder);
  return card(title, holder);
}

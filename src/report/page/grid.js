// A grid's learned values as a heat map, with the policy's arrows where there is room for them.

// From dark blue for the lowest value to yellow for the highest, lighter all the way.
const heatColour = (share) => `hsl(${245 - 195 * share} ${45 + 40 * share}% ${24 + 44 * share}%)`;

function heatMap(run) {
  const { block, values, marks } = run.grid;
  const known = values.flat().filter((value) => value !== null);
  const [low, high] = [Math.min(...known), Math.max(...known)];
  const [rows, columns] = [values.length, values[0].length];
  const side = Math.max(rows, columns);
  const cells = values.flatMap((row, y) => row.map((value, x) => {
    const share = (value - low) / (high - low || 1);
    const mark = marks?.[y][x] ?? "";
    const ink = value === null ? "var(--ink)" : share > 0.4 ? "#10141a" : "#fff";
    const label = (text, offset, size) => svg("text", { x: 100 * x + 50, y: 100 * y + offset, "font-size": size, fill: ink, "text-anchor": "middle" }, text);
    const numbered = side <= 12 && value !== null;
    return svg("g", {},
      svg("title", {}, `row ${y * block}, column ${x * block}: ${value === null ? mark : number(value)}`),
      svg("rect", { x: 100 * x, y: 100 * y, width: side <= 32 ? 97 : 101, height: side <= 32 ? 97 : 101,
        fill: value !== null ? heatColour(share) : mark === "#" ? "var(--soft)" : "var(--line)" }),
      side <= 32 && mark !== "#" && label(mark, numbered ? 48 : 66, numbered ? 36 : 50),
      numbered && label(number(Math.abs(value) < 5e-4 ? 0 : Number(value.toFixed(3)), 3), 80, 22));
  }));
  const ramp = [0, 0.25, 0.5, 0.75, 1].map(heatColour).join();
  return card(runs.length > 1 && [chip(run.group.colour), run.name],
    svg("svg", { class: "heat", viewBox: `0 0 ${100 * columns} ${100 * rows}`, role: "img", "aria-label": "The value of each cell" }, cells),
    html("div", { class: "ramp soft" }, number(low), html("span", { style: `background:linear-gradient(to right,${ramp})` }), number(high)),
    block > 1 && soft(`Each square is the mean of ${block} × ${block} cells.`));
}

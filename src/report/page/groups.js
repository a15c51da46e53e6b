// Runs that differ only in their seed form a group, which a chart draws as one line and a band.

const palette = ["#2f74d9", "#e2762b", "#2a9d68", "#cf4a6e", "#8a63d2", "#17a2b8", "#a9861a", "#6b7785"];
const colourOf = (index) => palette[index] ?? `hsl(${(index * 137.5) % 360} 55% 50%)`;

// These change neither what is learnt nor, by much, how fast.
const incidentalOptions = ["run.seed", "run.trace"];

function optionNames(runs) {
  return [...new Set(runs.flatMap((run) => Object.keys(run.options)))];
}

function differingOptions(runs) {
  return optionNames(runs).filter((name) => runs.some((run) => run.options[name] !== runs[0].options[name]));
}

function groupRuns(runs) {
  const differing = differingOptions(runs).filter((name) => !incidentalOptions.includes(name));
  const byKey = new Map();
  for (const run of runs) {
    const key = JSON.stringify(differing.map((name) => run.options[name]));
    byKey.set(key, [...(byKey.get(key) ?? []), run]);
  }
  return [...byKey.values()].map((members, index) => {
    const first = members[0];
    const settings = differing.map((name) => `${name}=${first.options[name] ?? "unset"}`).join(", ");
    const name = differing.length >= 1 && differing.length <= 4 ? settings : first.name + (members.length > 1 ? " …" : "");
    const seeds = new Set(members.map((run) => run.options["run.seed"])).size;
    const count = plural(members.length, seeds === members.length ? "seed" : "run");
    const label = members.length === 1 ? name : differing.length === 0 ? count : `${name} (${count})`;
    const group = { runs: members, label, colour: colourOf(index), shown: true };
    for (const run of members) run.group = group;
    return group;
  });
}

// `points` are [x, y] in order of x. Outside their range there is no value.
function valueAt(points, x) {
  const after = points.findIndex((point) => point[0] >= x);
  if (after < 0 || (after === 0 && points[0][0] > x)) return undefined;
  if (points[after][0] === x) return points[after][1];
  const [[x0, y0], [x1, y1]] = [points[after - 1], points[after]];
  return y0 + ((y1 - y0) * (x - x0)) / (x1 - x0);
}

// Gives [x, mean, least, most] over the runs that reach each x. `axis` is 0 for steps and 1 for seconds.
function band(group, metric, axis) {
  const curves = group.runs
    .map((run) => (run.curves[metric] ?? []).filter((point) => point[2] !== null).map((point) => [point[axis], point[2]]))
    .filter((points) => points.length > 0);
  // The mean would jump as each run joined, so it starts when all have, unless one has ended by then.
  const start = Math.min(Math.max(...curves.map((points) => points[0][0])), ...curves.map((points) => points.at(-1)[0]));
  const xs = [...new Set(curves.flat().map((point) => point[0]))].filter((x) => x >= start).sort((a, b) => a - b);
  const stride = Math.ceil(xs.length / 500);
  return xs
    .filter((_, i) => i % stride === 0 || i === xs.length - 1)
    .map((x) => {
      const values = curves.map((points) => valueAt(points, x)).filter((value) => value !== undefined);
      return [x, mean(values), Math.min(...values), Math.max(...values)];
    });
}

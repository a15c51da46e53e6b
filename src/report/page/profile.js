// Where the time went: a bar for each group, and one run's advice, flame graph and latencies.

const activityColour = (activity) => `var(--${activity}, var(--other))`;

// [activity, share] pairs that add up to 1, as a mean over the runs.
function shares(runs) {
  const names = [...new Set(runs.flatMap((run) => Object.keys(run.profile.breakdown)))];
  const known = names.map((name) => [name, mean(runs.map(({ profile }) => (profile.breakdown[name] ?? 0) / profile.seconds))]);
  return [...known, ["other", 1 - known.reduce((sum, [, share]) => sum + share, 0)]].filter(([, share]) => share > 0);
}

function shareBar(runs) {
  return html("div", { class: "bar" }, shares(runs).map(([name, share]) =>
    html("div", { style: `width:${100 * share}%;background:${activityColour(name)}`, title: `${name} ${percent(share)}` },
      share > 0.12 && percent(share))));
}

function flameGraph(root) {
  const rowHeight = 28;
  const depthOf = (zone) => 1 + Math.max(0, ...zone.children.map(depthOf));
  const holder = html("div", { class: "flame", style: `height:${rowHeight * depthOf(root)}px` });
  const hint = "Widths are the time of all threads together. Click a zone to zoom in, and one above it to zoom out.";
  const caption = soft(hint);

  function frame(stack, left, width) {
    const zone = stack.at(-1);
    const text = `${zone.name}: ${duration(zone.seconds)}, ${percent(zone.seconds / root.seconds)} of the run`;
    const activity = stack.some((each) => each.activity === "evaluation") ? "evaluation" : zone.activity;
    const colour = zone.children.length > 0 ? "var(--other)" : activityColour(activity);
    return html("button", {
      style: `left:${100 * left}%;width:${100 * width}%;top:${rowHeight * (stack.length - 1)}px;background:${colour}`,
      title: text,
      click: () => zoom(stack),
      pointerenter: () => (caption.textContent = text),
      pointerleave: () => (caption.textContent = hint),
    }, width * holder.clientWidth > 30 && zone.name);
  }

  function framesBelow(stack, left, scale) {
    return [...stack.at(-1).children].sort((a, b) => b.seconds - a.seconds).flatMap((child) => {
      const [start, width] = [left, child.seconds * scale];
      left += width;
      return width < 0.001 ? [] : [frame([...stack, child], start, width), ...framesBelow([...stack, child], start, scale)];
    });
  }

  let focus = [root];
  function zoom(stack) {
    focus = stack;
    holder.replaceChildren(...stack.map((_, i) => frame(stack.slice(0, i + 1), 0, 1)), ...framesBelow(stack, 0, 1 / stack.at(-1).seconds));
  }
  new ResizeObserver(() => zoom(focus)).observe(holder);
  return card("Flame graph", holder, caption);
}

function latencyRows(zone, total, depth) {
  return [...zone.children].sort((a, b) => b.seconds - a.seconds).flatMap((child) => [
    [html("span", { style: `padding-left:${14 * depth}px` }, child.name), percent(child.seconds / total),
      child.calls > 0 ? number(child.calls, 3) : "–", ...["mean", "p50", "p95", "p99"].map((key) => duration(child.latency[key]))],
    ...latencyRows(child, total, depth + 1),
  ]);
}

function profileOf(run) {
  const { profile } = run;
  const root = { name: "run", seconds: profile.seconds * profile.threads, children: profile.zones };
  return [
    card(null,
      shareBar([run]),
      html("div", { class: "legend" }, shares([run]).map(([name, share]) =>
        html("span", {}, chip(activityColour(name)), `${name} `, html("span", { class: "soft" }, `${duration(share * profile.seconds)}, ${percent(share)}`)))),
      html("p", { class: "advice" }, html("b", {}, "Bottleneck: "), profile.advice),
      soft(`Steps ${number(profile.first_step)} to ${number(profile.last_step)}, on ${plural(profile.threads, "thread")} with ${profile.instruction_set}` +
        (profile.gflops > 0 ? `: ${number(profile.gflops, 3)} GFLOP/s, ${percent(profile.gflops / profile.peak_gflops)} of the measured peak.` : "."))),
    flameGraph(root),
    html("details", { class: "card" }, html("summary", {}, "Latency of each zone"),
      table(["Zone", "Share", "Calls", "Mean", "p50", "p95", "p99"], latencyRows(root, root.seconds, 0))),
  ];
}

function profileSection(runs, groups) {
  const hasZones = (run) => run.profile?.zones !== undefined;
  const profiled = runs.filter(hasZones);
  if (profiled.length === 0) return card(null, soft("There is no profile. A run writes one with its first checkpoint."));
  const detail = html("div", { class: "stack" }, profileOf(profiled[0]));
  if (runs.length === 1) return detail;
  const bars = groups.filter((group) => group.runs.some(hasZones))
    .map((group) => [html("h3", {}, chip(group.colour), group.label), shareBar(group.runs.filter(hasZones))]);
  const legend = html("div", { class: "legend" }, shares(profiled).map(([name]) => html("span", {}, chip(activityColour(name)), name)));
  const choose = (event) => detail.replaceChildren(...profileOf(profiled[event.target.selectedIndex]));
  return html("div", { class: "stack" },
    bars.length > 1 && card(null, bars, legend),
    html("p", {}, html("label", {}, "In detail: ", html("select", { change: choose }, profiled.map((run) => html("option", {}, run.name))))),
    detail);
}

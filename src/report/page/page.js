// The page, from top to bottom.

const { version, runs, tables } = JSON.parse(document.getElementById("data").textContent);
const groups = groupRuns(runs);
const metrics = new Set(runs.flatMap((run) => Object.keys(run.curves)));

const lastOf = (run, metric) => run.curves[metric]?.at(-1)[2];
const stateOf = (run) => (["finished", "interrupted"].includes(run.profile?.state) && run.profile.last_step === run.steps ? run.profile.state : "unfinished");
const distinct = (option) => [...new Set(runs.map((run) => run.options[option] ?? "?"))].join(", ");

// In a game, self-play's return is only the first seat's, so strength comes first.
const isGame = metrics.has("rating/elo");
const opponents = [...metrics].filter((name) => name.startsWith("rating/score_vs_") && name !== "rating/score_vs_older").sort();

const figures = [
  ["Elo", (run) => number(lastOf(run, "rating/elo") ?? lastOf(run, "selfplay/rating"))],
  ...opponents.map((name) => [name.replace("rating/score_vs_", "Against ").replace("_", ":"), (run) => (run.curves[name] ? percent(lastOf(run, name)) : "–")]),
  ["Return", (run) => (run.curves["rating/elo"] ? "–" : number(lastOf(run, "rollout/ep_rew_mean")))],
  ["Last evaluation", (run) => number(lastOf(run, "eval/mean_reward"))],
  ["Stage", (run) => number(lastOf(run, "curriculum/stage"))],
  ["Steps", (run) => number(run.steps, 3)],
  ["Time", (run) => duration(run.seconds)],
  ["Steps/s", (run) => number(run.steps / run.seconds, 3)],
  ["Simulations/s", (run) => number(run.profile?.search?.simulations_per_second, 3)],
  ["Games/s", (run) => number(run.profile?.search?.games_per_second, 3)],
  ["GPU memory", (run) => (run.profile?.device ? `${number(run.profile.device.peak_memory_bytes / 1e6, 3)} MB` : "–")],
  ["Peak memory", (run) => (run.profile ? `${number(run.profile.peak_memory_bytes / 1e6, 3)} MB` : "–")],
].filter(([, text]) => runs.some((run) => text(run) !== "–"));

function summary() {
  if (runs.length === 1) {
    const [run] = runs;
    const state = stateOf(run) === "unfinished" ? "still running, or killed" : stateOf(run);
    return [
      soft(`${run.name} · seed ${run.options["run.seed"]} · ${state}`),
      html("div", { class: "grid figures" }, figures.map(([name, text]) => card(null, html("span", { class: "soft" }, name), html("b", {}, text(run))))),
    ];
  }
  const rows = groups.flatMap((group) => group.runs)
    .map((run) => [[chip(run.group.colour), run.name], run.options["run.seed"], ...figures.map(([, text]) => text(run)), stateOf(run)]);
  return html("div", { class: "stack" },
    soft(`${plural(runs.length, "run")} of ${plural(groups.length, "configuration")}`),
    html("details", { class: "card", ...(runs.length <= 12 && tables.length === 0 && { open: "" }) }, html("summary", {}, "Runs"),
      table(["Run", "Seed", ...figures.map(([name]) => name), "State"], rows)),
    tables.length === 0 && differences());
}

function legend() {
  const toggle = (group) => (event) => {
    group.shown = !group.shown;
    event.currentTarget.setAttribute("aria-pressed", group.shown);
    for (const redraw of chartRedraws) redraw();
  };
  return [
    runs.length > groups.length && soft("Where runs differ only in their seed, the line is their mean and the band their range."),
    groups.length > 1 && html("div", { class: "legend" }, groups.map((group) =>
      html("button", { "aria-pressed": true, click: toggle(group) }, chip(group.colour), group.label))),
  ];
}

function learningCurves() {
  const pairs = [["rollout/ep_rew_mean", "Training return"], ["eval/mean_reward", "Evaluation return"]].filter(([metric]) => metrics.has(metric));
  if (pairs.length === 0) return card(null, soft("No episode has ended yet."));
  return html("div", { class: "grid" }, pairs.map(([metric, title], i) =>
    ["steps", "seconds"].map((unit, axis) => chart(groups, `${title} against ${unit}`, metric, axis, i === 0 ? 280 : 190))));
}

function ratings() {
  const names = [...metrics].filter((name) => name.startsWith("rating/") || name === "selfplay/rating").sort();
  const title = (name) => ({ "rating/elo": "Elo over the first policy", "selfplay/rating": "Elo against the pool of past policies" })[name] ?? name.replace("rating/score_vs_", "Score against ");
  return names.length > 0 && [html("h2", {}, isGame ? "Strength" : "Rating"), isGame && legend(), html("div", { class: "grid" }, names.map((name) => chart(groups, title(name), name, 0, 190)))];
}

function curriculum() {
  const pairs = [["curriculum/stage", "Stage"], ["curriculum/success", "Success in the stage"]].filter(([metric]) => metrics.has(metric));
  return pairs.length > 0 && [html("h2", {}, "Curriculum"), html("div", { class: "grid" }, pairs.map(([metric, title]) => chart(groups, title, metric, 0, 190)))];
}

function losses() {
  const drawnElsewhere = ["rollout/ep_rew_mean", "eval/mean_reward", "selfplay/rating", "time/iterations", "train/n_updates"];
  const rank = (name) => (name.includes("loss") ? 0 : name.startsWith("train/") ? 1 : 2);
  const names = [...metrics].filter((name) => !drawnElsewhere.includes(name) && !/^(rating|curriculum)\//.test(name)).sort((a, b) => rank(a) - rank(b));
  if (names.length === 0) return card(null, soft("No iteration has ended yet."));
  return html("div", { class: "grid small" }, names.map((name) => chart(groups, name, name, 0, 140)));
}

function differences() {
  const names = differingOptions(runs);
  const valuesIn = (group, name) => [...new Set(group.runs.map((run) => run.options[name] ?? "unset"))].join(", ");
  return names.length > 0 && card("Options that differ", table(["Runs", ...names], groups.map((group) => [
    [chip(group.colour), group.runs[0].name, group.runs.length > 1 && ` +${group.runs.length - 1}`],
    ...names.map((name) => valuesIn(group, name)),
  ])));
}

function sharedOptions() {
  const differing = differingOptions(runs);
  return card(null, html("div", { class: "options" }, optionNames(runs).filter((name) => !differing.includes(name)).map((name) =>
    html("div", {}, html("span", { class: "soft" }, name), html("span", {}, runs[0].options[name])))));
}

// An env's file goes by its name alone. The options below have its whole path.
const envName = (env = "?") => env.replace(/^.*[\\/](?=[^\\/]+\.(py|so|dll|dylib)\b)/, "");
const title = `${distinct("run.algorithm")} on ${[...new Set(runs.map((run) => envName(run.options["run.env"])))].join(", ")}`;
document.title = `${title} · rollick`;
filled(document.querySelector("main"), {}, [
  html("h1", {}, title),
  summary(),
  tables.map(({ title, note, rows }) => [html("h2", {}, title), note !== "" && soft(note), card(null, table(rows[0], rows.slice(1)))]),
  isGame && ratings(),
  html("h2", {}, "Learning"),
  !isGame && legend(),
  learningCurves(),
  curriculum(),
  !isGame && ratings(),
  runs.some((run) => run.grid) && [html("h2", {}, "Values and policy"), html("div", { class: "grid" }, runs.filter((run) => run.grid).map(heatMap))],
  html("h2", {}, "Where the time went"),
  profileSection(runs, groups),
  html("h2", {}, "Losses and other metrics, against steps"),
  losses(),
  html("h2", {}, runs.length > 1 ? "Options that all share" : "Options"),
  sharedOptions(),
  html("footer", {}, `Made by rollick ${version}. A training return is the mean of the last 100 episodes. Long curves are averaged down to fit.`),
]);

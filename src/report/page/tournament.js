// A tournament: each rating with its interval, and the scores behind them.

const { game, ratings, matches } = JSON.parse(document.getElementById("data").textContent);
const signed = (elo) => (elo < -0.5 ? "−" : "+") + Math.abs(elo).toFixed(0);

function ratingChart() {
  const marks = ticks(Math.min(...ratings.map((each) => each.elo_interval[0])), Math.max(...ratings.map((each) => each.elo_interval[1])), 6);
  const x = (elo) => `${4 + (92 * (elo - marks[0])) / (marks.at(-1) - marks[0])}%`;
  const y = (place) => 34 + 42 * place;
  const bottom = y(ratings.length) - 24;
  return html("div", { class: "chart" }, svg("svg", { height: bottom + 22, role: "img", "aria-label": "Elo ratings with their intervals" },
    marks.map((mark) => [
      svg("line", { x1: x(mark), x2: x(mark), y1: 0, y2: bottom }),
      svg("text", { x: x(mark), y: bottom + 16, "text-anchor": "middle" }, number(mark)),
    ]),
    ratings.map(({ player, elo, elo_interval: [low, high] }, place) => {
      const isRight = elo > (marks[0] + marks.at(-1)) / 2;
      return [
        svg("line", { x1: x(low), x2: x(high), y1: y(place), y2: y(place), style: "stroke:var(--accent);stroke-width:3" }),
        svg("circle", { cx: x(elo), cy: y(place), r: 5, fill: "var(--accent)" }),
        svg("text", { x: x(isRight ? high : low), y: y(place) - 11, "text-anchor": isRight ? "end" : "start", style: "fill:var(--ink);font-size:13px" }, player),
      ];
    })));
}

function scoreAgainst(player, other) {
  let [points, games] = [0, 0];
  for (const match of matches) {
    if (match.players[0] === player && match.players[1] === other) points += match.wins + match.draws / 2;
    else if (match.players[0] === other && match.players[1] === player) points += match.losses + match.draws / 2;
    else continue;
    games += match.wins + match.draws + match.losses;
  }
  return games > 0 ? percent(points / games) : "";
}

filled(document.querySelector("main"), {}, [
  html("h1", {}, `A tournament of ${game}`),
  soft("Ratings are over the mean of all players, with 95% intervals."),
  html("div", { class: "stack" },
    card(null, ratingChart()),
    card(null, table(["Player", "Elo", "Interval", "Games", ...ratings.map((_, place) => `Against ${place + 1}`)],
      ratings.map(({ player, elo, elo_interval: interval, games }, place) =>
        [`${place + 1}. ${player}`, signed(elo), interval.map(signed).join(" to "), games, ...ratings.map((other) => scoreAgainst(player, other.player))])))),
]);

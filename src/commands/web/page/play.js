// The page around the board. The program holds the game; each action sends it a request and draws what comes back.
// A board is drawn by drawBoard(game, moves), which the game's own script defines.

const { name: gameName, seats } = JSON.parse(document.getElementById("data").textContent);
const part = (id) => document.getElementById(id);
const signed = (value) => (value == null ? "" : (value < -0.005 ? "−" : "+") + Math.abs(value).toFixed(2));

let game = null;
let hint = null;
let review = null;
let selection = null;
let isBusy = false;

async function send(action, more = {}) {
  const reply = await fetch(action, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(more) })
    .catch(() => Promise.reject(new Error("rollick has stopped; start it again to go on.")));
  const answer = await reply.json();
  if (!reply.ok) throw new Error(answer.error);
  return answer;
}

async function work(task) {
  if (isBusy) return;
  isBusy = true;
  part("problem").textContent = "";
  draw();
  await task().catch((error) => { part("problem").textContent = error.message; });
  isBusy = false;
  draw();
}

const change = (action, more) => work(async () => {
  for (let next = await send(action, more); ; next = await send("advance")) {
    if (next.record !== game?.record) review = null;
    [game, hint, selection] = [next, null, null];
    if (!game.can_advance) return;
    draw();
  }
});

const goTo = (moves) => moves >= 0 && moves <= game.moves.length && change("go", { moves });

// What a board needs to offer the moves.
const moves = {
  get legal() { return game.mover === game.seat && !game.verdict && !isBusy ? game.legal : []; },
  get selection() { return selection; },
  get best() { return hint?.choices[0].move; },
  select(what) {
    selection = what === selection ? null : what;
    draw();
  },
  play: (move) => change("play", { move }),
  value: (move) => html("span", { class: "value" }, signed(hint?.choices.find((choice) => choice.move === move)?.value)),
  button: (move, attributes, ...children) => html("button", {
    "aria-label": `Play ${move}`, ...attributes, class: `${attributes.class ?? ""} ${move === moves.best ? "best" : ""}`,
    ...(moves.legal.includes(move) ? { click: () => moves.play(move) } : { disabled: "" }),
  }, children),
};

function statusLine() {
  if (game.verdict) return game.verdict;
  if (isBusy) return "Thinking…";
  if (game.shown < game.moves.length) return `After move ${game.shown} of ${game.moves.length}. Player ${game.mover + 1} is to move.`;
  return `Your move, as player ${game.seat + 1}.`;
}

function advice() {
  const judged = review?.[game.shown - 1];
  return [
    hint && [
      table(["Move", "Value", "Policy"], hint.choices.slice(0, 6).map(({ move, value, share }) => [move, signed(value), percent(share)])),
      soft(`Best line: ${hint.variation.join(" ")}`),
    ],
    judged && soft(`${game.moves[game.shown - 1].name} is worth ${signed(judged.value)}` + (judged.loss > 0 ? `; ${judged.best} is better by ${judged.loss.toFixed(2)}.` : ", and is best.")),
    review && !review.some((each) => each.mistake) && soft("No move was a clear mistake."),
  ];
}

const fill = (id, ...children) => part(id).replaceChildren(...html("div", {}, children).childNodes);

function draw() {
  document.body.setAttribute("aria-busy", isBusy);
  if (game === null) return;
  fill("status", statusLine());
  fill("players", game.players.map((player, seat) => `Player ${seat + 1}: ${player || "unnamed"}`).join(" · "));
  fill("board", drawBoard(game, moves));
  fill("advice", advice());
  fill("moves", game.moves.map(({ name: move, seat }, i) => html("button", {
    class: review?.[i].mistake ? "mistake" : seat === game.seat ? "" : "other", "aria-current": i + 1 === game.shown,
    title: `Move ${i + 1}, by player ${seat + 1}`, click: () => goTo(i + 1),
  }, move, review?.[i].mistake && "?")));
  part("moves").scrollTop = (part("moves").querySelector("[aria-current=true]")?.offsetTop ?? 0) - 120;
  const [isFirst, isLast] = [game.shown === 0, game.shown === game.moves.length];
  const idle = { hint: game.legal.length === 0, undo: isFirst, first: isFirst, back: isFirst, next: isLast, last: isLast, review: game.moves.length === 0 };
  for (const [id, isIdle] of Object.entries(idle)) part(id).disabled = isIdle || isBusy;
  part("games").hidden = game.games < 2;
  if (part("games").length !== game.games) fill("games", Array.from({ length: game.games }, (_, i) => html("option", {}, `Game ${i + 1}`)));
}

function save() {
  const address = URL.createObjectURL(new Blob([game.record], { type: "text/plain" }));
  html("a", { href: address, download: "game.txt" }).click();
}

async function openFile(event) {
  const [file] = event.target.files;
  const opened = { text: await file.text(), name: file.name };
  event.target.value = "";
  part("games").selectedIndex = 0;
  change("open", opened);
}

const control = (id, label, click, more = {}) => html("button", { id, click, ...more }, label);
document.title = `${gameName} · rollick`;
filled(document.querySelector("main"), {}, [
  html("h1", {}, gameName),
  html("p", { id: "players", class: "soft" }),
  html("div", { class: "table" },
    card(null, html("p", { id: "status", role: "status" }), html("div", { id: "board" }), html("p", { id: "problem", role: "alert" })),
    html("div", { class: "stack" },
      card(null,
        html("div", { class: "buttons" },
          control("hint", "Hint", () => work(async () => { hint = await send("hint"); })),
          control("undo", "Undo", () => change("undo")),
          control("review", "Find mistakes", () => work(async () => { review = await send("review"); }))),
        html("div", { id: "advice" })),
      card(null,
        html("div", { class: "buttons" },
          control("first", "«", () => goTo(0), { "aria-label": "First" }),
          control("back", "‹", () => goTo(game.shown - 1), { "aria-label": "Back" }),
          control("next", "›", () => goTo(game.shown + 1), { "aria-label": "Next" }),
          control("last", "»", () => goTo(game.moves.length), { "aria-label": "Last" }),
          html("select", { id: "games", "aria-label": "Game", change: (event) => change("choose", { game: event.target.selectedIndex }) })),
        html("div", { id: "moves" })),
      card(null, html("div", { class: "buttons" },
        control("new", "New game", () => change("new", { seat: part("seat").selectedIndex })),
        html("select", { id: "seat", "aria-label": "Seat" }, Array.from({ length: seats }, (_, seat) => html("option", {}, `as player ${seat + 1}`))),
        control("save", "Save", save),
        control("open", "Open…", () => part("file").click()),
        html("input", { id: "file", type: "file", hidden: "", change: openFile }))))),
]);
document.addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (step && game && event.target.tagName !== "SELECT") goTo(game.shown + step);
});
change("show");

// Any game: its own drawing as text, and a button for each move.

const drawBoard = (game, moves) => [
  html("pre", {}, game.board),
  html("div", { class: "buttons" }, game.legal.map((move) => moves.button(move, {}, move, " ", moves.value(move)))),
];

// Tic-tac-toe, from its board as text, where an empty cell shows its number.

document.head.append(html("style", {}, `
.cells { display: grid; grid-template-columns: repeat(3, 1fr); gap: 4px; max-width: 380px; margin: auto; background: var(--soft); }
.cells button { aspect-ratio: 1; background: var(--card); border: 0; font-size: 64px; font-weight: 600; line-height: 1; }
.cells button:enabled:hover { background: var(--page); }
.cells .X { color: #d8503f; }
.cells .O { color: var(--accent); }
.cells .value { font-size: 16px; font-weight: 400; vertical-align: middle; }`));

const drawBoard = (game, moves) => html("div", { class: "cells" }, game.board.match(/[XO1-9]/g).map((mark, cell) =>
  moves.button(`${cell + 1}`, { class: mark }, "XO".includes(mark) ? mark : moves.value(mark))));

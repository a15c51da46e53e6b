// Connect Four, from its board as text: six rows from the top.

document.head.append(html("style", {}, `
.columns { display: grid; grid-template-columns: repeat(7, 1fr); max-width: 540px; margin: auto; padding: 8px 8px 0; background: #2456b3; border-radius: 14px; }
.columns button { display: grid; gap: 8px; padding: 4px; background: none; border: 0; border-radius: 10px; }
.columns button:enabled:hover { background: #fff2; }
.columns i { aspect-ratio: 1; background: var(--card); border-radius: 50%; }
.columns .X { background: #e24a3b; }
.columns .O { background: #f5c833; }
.columns .last { box-shadow: inset 0 0 0 5px #0004; }
.columns .value { min-height: 20px; color: #fff; font-size: 13px; }`));

function drawBoard(game, moves) {
  const marks = game.board.match(/[XO.]/g);
  const last = game.moves[game.shown - 1]?.name;
  return html("div", { class: "columns" }, [..."1234567"].map((move, column) => {
    const stones = marks.filter((_, i) => i % 7 === column);
    const top = stones.findIndex((mark) => mark !== ".");
    return moves.button(move, {}, stones.map((mark, row) => html("i", { class: `${mark} ${move === last && row === top ? "last" : ""}` })), moves.value(move));
  }));
}

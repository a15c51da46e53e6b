// Azul. A click on a tile chooses its source and colour, and a click on a line or the floor takes them there.

document.head.append(html("style", {}, `
.sources, .boards { display: flex; flex-wrap: wrap; gap: 12px; justify-content: center; }
.source { display: grid; grid-template-columns: repeat(2, 30px); gap: 4px; place-content: center; width: 100px; height: 100px; background: var(--page); border: 1px solid var(--line); border-radius: 50%; }
.source.centre { display: flex; flex-wrap: wrap; align-items: center; width: 100%; height: auto; min-height: 50px; padding: 8px; border-radius: 12px; }
.tile { display: inline-grid; place-items: center; width: 23px; height: 23px; padding: 0; border: 1px solid #8886; border-radius: 5px; font-size: 12px; font-style: normal; }
.source .tile { width: 30px; height: 30px; }
.tile.B { background: #2f74d0; } .tile.Y { background: #f2c230; } .tile.R { background: #d8432f; }
.tile.K { background: #30343b; } .tile.W { background: #bfe6ea; }
.tile.open { opacity: .2; }
.boards { margin-top: 14px; }
.player { padding: 8px; border: 2px solid var(--line); border-radius: 10px; }
.player.mover { border-color: var(--accent); }
.player .row { display: flex; gap: 2px; align-items: center; }
.line { position: relative; display: flex; justify-content: flex-end; gap: 2px; width: 129px; margin-right: 4px; padding: 2px 3px; background: none; border: 0; border-radius: 6px; }
.line.floor { justify-content: flex-start; width: 100%; margin-top: 6px; color: var(--soft); }
.line:enabled { background: #2fa86633; }
.line .value { position: absolute; top: 5px; left: 2px; background: var(--card); }
.line.floor .value { right: 4px; left: auto; }`));

function drawBoard(game, moves) {
  const { sources, boards } = game.view;
  const tile = (colour, kind = "", text = "") => html("i", { class: `tile ${colour} ${kind}` }, colour === "*" ? "1" : text);

  const offered = (source, colour) => {
    if (colour === "*") return tile(colour);
    const take = "C123456789"[source] + colour;
    const mark = moves.selection === take ? "chosen" : moves.best?.startsWith(take) ? "best" : "";
    return html("button", { class: `tile ${colour} ${mark}`, "aria-label": `Take ${take}`, ...(moves.legal.length > 0 ? { click: () => moves.select(take) } : { disabled: "" }) });
  };
  const source = (tiles, i) => html("div", { class: i === 0 ? "source centre" : "source" }, [...tiles].map((colour) => offered(i, colour)));

  const board = ({ score, lines, wall, floor }, seat) => {
    const target = (line, kind, tiles) => {
      const move = seat === game.mover && moves.selection ? moves.selection + line : "";
      return moves.button(move, { class: kind, ...(move === "" && { "aria-label": `Line ${line}` }) }, moves.value(move), tiles);
    };
    return html("div", { class: `player ${seat === game.mover ? "mover" : ""}` },
      html("h3", {}, `Player ${seat + 1}: ${plural(score, "point")}`),
      lines.map((line, row) => html("div", { class: "row" },
        target(row + 1, "line", [...line.padStart(row + 1)].map((colour) => tile(colour))),
        [...wall[row]].map((colour) => tile(colour.toUpperCase(), colour === colour.toUpperCase() ? "" : "open")))),
      target("F", "line floor", [1, 1, 2, 2, 2, 3, 3].map((cost, i) => tile(floor[i] ?? "", "", floor[i] ? "" : `−${cost}`))));
  };

  const drawn = sources.map(source);
  return [html("div", { class: "sources" }, drawn.slice(1), drawn[0]), html("div", { class: "boards" }, boards.map(board))];
}

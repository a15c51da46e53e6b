// Long Narde, always in the numbers of the person's seat. A click on a point chooses a checker, and one on a marked
// point or on the tray moves it there.

document.head.append(html("style", {}, `
.ring { display: grid; grid-template-columns: repeat(6, 1fr) 14px repeat(6, 1fr); grid-template-rows: 190px 56px 190px; padding: 6px; background: #d9b98a; border: 8px solid #6b4526; border-radius: 10px; color: #3a2512; }
.ring .bar { grid-area: 1 / 7 / 4; height: auto; margin: -6px 2px; background: #6b4526; border-radius: 0; }
.point { position: relative; display: flex; flex-direction: column; align-items: center; min-width: 0; padding: 0; background: none; border: 0; border-radius: 6px; color: inherit; font-size: 12px; isolation: isolate; }
.point::before { position: absolute; z-index: -1; inset: 18px 2px 0; background: #b98a55; clip-path: polygon(0 0, 100% 0, 50% 100%); content: ""; }
.point:nth-child(odd)::before { background: #8c5a32; }
.point.near { flex-direction: column-reverse; }
.point.near::before { inset: 0 2px 18px; clip-path: polygon(0 100%, 100% 100%, 50% 0); }
.point.target, .tray.target { background: #2fa86666; }
.point .value { color: #000; background: #fffc; border-radius: 4px; }
.checker { display: grid; place-items: center; width: min(30px, 92%); aspect-ratio: 1; background: #f7f2e6; border: 1px solid #0008; border-radius: 50%; color: #222; font-style: normal; font-weight: 700; }
.checker.seat1 { background: #2b2b30; color: #eee; }
.dice { grid-area: 2 / 8 / 3 / 14; display: flex; gap: 8px; align-items: center; justify-content: center; }
.dice b { display: grid; place-items: center; width: 36px; height: 36px; background: #fff; border-radius: 7px; box-shadow: 0 1px 3px #0007; font-size: 21px; }
.trays { margin-top: 10px; justify-content: space-between; }
.buttons .tray:disabled { opacity: 1; }`));

function drawBoard(game, moves) {
  const { sides, dice } = game.view;
  const [own, other] = [game.seat, 1 - game.seat];
  const stepTo = (end) => moves.legal.find((move) => move.split("/")[0] === moves.selection && move.split("/")[1].replace(/off\d/, "off") === end);
  const place = (name, step, kind, attributes, ...children) => {
    const isSource = moves.legal.some((move) => move.startsWith(`${name}/`));
    const isBest = game.mover === own && (step ? step === moves.best : !moves.selection && moves.best?.startsWith(`${name}/`));
    return html("button", {
      ...attributes, class: `${kind} ${step ? "target" : ""} ${name === moves.selection ? "chosen" : isBest ? "best" : ""}`,
      ...(step || isSource ? { click: () => (step ? moves.play(step) : moves.select(name)) } : { disabled: "" }),
    }, children, step && moves.value(step));
  };

  const point = (number) => {
    const theirs = sides[other].counts[(number + 11) % 24];
    const count = sides[own].counts[number - 1] + theirs;
    const column = number > 12 ? number - 12 : 13 - number;
    const attributes = { "aria-label": `Point ${number}`, style: `grid-area:${number > 12 ? 1 : 3}/${column > 6 ? column + 1 : column}` };
    return place(`${number}`, stepTo(`${number}`), number > 12 ? "point" : "point near", attributes, html("span", {}, number),
      Array.from({ length: Math.min(count, 5) }, (_, i) => html("i", { class: `checker seat${theirs > 0 ? other : own}` }, i === 4 && count > 5 && count)));
  };

  const standing = (seat) => `${["White", "Black"][seat]}: ${sides[seat].pips} pips, ${sides[seat].off} off`;
  return [
    html("div", { class: "ring" }, Array.from({ length: 24 }, (_, i) => point(i + 1)), html("div", { class: "bar" }),
      html("div", { class: "dice" }, dice.map((die) => html("b", {}, die)))),
    html("div", { class: "buttons trays" }, standing(other), place("off", stepTo("off"), "tray", { "aria-label": "Bear off" }, standing(own), " ")),
  ];
}

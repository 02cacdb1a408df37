// The players of one frame, by team and score.
import { find, make, scoreRow } from "./canvas.js";

let shownRows = "";

/**
 * @param {import("./data.js").Match} match
 * @param {number} frame
 * @param {import("./data.js").Row[]} rows
 */
export function showScoreboard(match, frame, rows) {
  const names = rows.map(([seat]) => match.holder(seat, frame));
  const wanted = JSON.stringify([rows, names]);
  if (wanted === shownRows) return;
  shownRows = wanted;
  const ranked = rows.toSorted(([, a], [, b]) => (b ?? 0) - (a ?? 0));
  const teams = [...new Set(rows.map(([, , team]) => team))].sort();
  const all = teams.flatMap((team) => {
    const members = ranked.filter((row) => row[2] === team).map(([seat, score, , presence, isAi]) => {
      const isOpen = match.holder(seat, frame) === undefined;
      const status = [!isOpen && presence !== "live" && presence, isAi && "AI"].filter(Boolean).join(", ");
      const row = scoreRow(match.nameOf(seat, frame), match.lanes[seat].color, [status, score ?? ""]);
      row.classList.toggle("away", presence !== "live");
      return row;
    });
    if (team === null) return members;
    const heading = make("th", "", team);
    heading.setAttribute("colspan", "3");
    return [make("tr", "team", heading), ...members];
  });
  find("scores", HTMLElement).replaceChildren(...all);
}

// All that the page writes: the banner, the scoreboard and the news. `panel.rs` has the same types.
import { find, make, scoreRow } from "./canvas.js";
import { Graph } from "./graph.js";

/** @typedef {{name: string, seat: number, color: number, kills: number, deaths: number, is_you: boolean, is_away: boolean, has_left: boolean}} Row */
/** @typedef {{cause: string, advice: string, rejoins: boolean, keeps_seat: boolean}} Ending */
/**
 * @typedef {object} Panel
 * @property {string} status
 * @property {boolean} is_live
 * @property {boolean} is_reconnecting
 * @property {Ending | null} ending
 * @property {{place: number[], heading: number, respawn_seconds: number | null} | null} own_tank
 * @property {string | null} verdict on the player's shot in this update, while the overlay is on
 * @property {number} frames
 * @property {number} tick_rate
 * @property {string | null} hash of the last state, once it has ended
 * @property {Row[]} players
 * @property {string[]} news
 * @property {number | null} round_trip_ms
 * @property {number} jitter_ms
 * @property {number} input_delay_ms
 * @property {number} loss
 * @property {number} rollback_depth
 * @property {number} frames_received
 */

const [NEWS_MS, VERDICT_MS] = [5000, 2500];
/** The oldest goes. More would cover a phone's field. */
const MAX_NEWS = 3;

let shownScores = "";
let verdict = { text: "", until: 0 };

/** A screen reader reads each change aloud, so it makes none that is not needed. @param {string} id @param {string} text */
function write(id, text) {
  const element = find(id, HTMLElement);
  if (element.textContent !== text) element.textContent = text;
}

/** With nothing to say it is hidden. @param {{what?: string, advice?: string, hash?: string, button?: string}} words */
export function showBanner({ what = "", advice = "", hash = "", button = "" }) {
  Object.entries({ what, advice, hash, again: button }).forEach(([id, text]) => write(id, text));
  find("banner", HTMLElement).hidden = !what;
  find("again", HTMLElement).hidden = !button;
}

/** @param {Row[]} players */
function showScores(players) {
  const wanted = JSON.stringify(players);
  if (wanted === shownScores) return;
  shownScores = wanted;
  const ranked = players.toSorted((a, b) => b.kills - a.kills || a.deaths - b.deaths);
  const rows = ranked.map(({ name, color, kills, deaths, is_you, is_away }) => {
    const row = scoreRow(name, color, [kills, deaths]);
    row.classList.toggle("you", is_you);
    row.classList.toggle("away", is_away);
    return row;
  });
  find("scores", HTMLElement).replaceChildren(...rows);
}

/** @param {string} status @param {Panel} [panel] none while there is no match */
export function showPanel(status, panel) {
  write("status", status);
  find("light", HTMLElement).className = panel?.is_live ? "good" : "warn";
  find("figures", HTMLElement).replaceChildren(...Graph.legend(panel));
  showScores(panel?.players.filter((it) => it.is_you || !it.has_left || panel.ending) ?? []);

  const wait = panel?.is_live ? panel.own_tank?.respawn_seconds : undefined;
  write("caption", wait ? `You were destroyed. You respawn in ${wait} s.` : performance.now() < verdict.until ? verdict.text : "");
  Object.assign(document.body.dataset, { frames: panel?.frames ?? 0, place: panel?.own_tank?.place ?? "" });
}

/** Takes what comes in one update only. @param {Panel} panel */
export function showNews(panel) {
  const news = find("news", HTMLElement);
  for (const text of panel.news) {
    const line = news.appendChild(make("p", "", text));
    setTimeout(() => line.remove(), NEWS_MS);
    if (news.children.length > MAX_NEWS) news.firstChild?.remove();
  }
  if (panel.verdict) verdict = { text: panel.verdict, until: performance.now() + VERDICT_MS };
}

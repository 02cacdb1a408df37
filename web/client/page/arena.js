// The arena's page: input and drawing for the client in WebAssembly.
import { Field, areaOf, find, make, scoreRow } from "./canvas.js";
import load, { Player } from "./engine.js";
import { Graph } from "./graph.js";

/** @typedef {import("./canvas.js").Shape} Shape */
/** @typedef {{name: string, seat: number, color: number, kills: number, deaths: number, is_you: boolean, is_away: boolean}} Row */
/**
 * @typedef {object} Panel
 * @property {string} status
 * @property {boolean} is_live
 * @property {boolean} is_over whether there is no seat to come back to
 * @property {number} frames
 * @property {number} tick_rate
 * @property {string | null} hash of the last state, once it has ended
 * @property {Row[]} players
 * @property {string[]} news
 * @property {number | null} round_trip_ms
 * @property {number} input_delay_ms
 * @property {number} loss
 * @property {number} rollback_depth
 * @property {number} frames_received
 */

const FULL = 127;
const NEWS_MS = 5000;
/** Text is written this often, since it costs more than the field does. */
const PANEL_MS = 100;

const banner = find("banner", HTMLElement);
/** They follow the `#`, which a browser sends to no server. */
const options = new URLSearchParams(location.hash.slice(1));
const [relay, room] = [options.get("relay") ?? document.body.dataset.relay ?? "", options.get("room") ?? "arena"];
const token = options.get("token");

/** The tab keeps its name and its ticket, so a reload takes the seat back. */
function join() {
  const name = options.get("name") ?? sessionStorage.name ?? `guest-${crypto.getRandomValues(new Uint16Array(1))}`;
  const player = new Player(relay, room, name, token && (sessionStorage.getItem(token) ?? token));
  sessionStorage.name = name;
  if (options.has("until")) player.leave_at(Number(options.get("until")));
  document.addEventListener("visibilitychange", () => player.set_hidden(document.hidden));
  return player;
}

/**
 * A ticket is for one match, so after that the token is used again.
 * @param {Player} player
 * @param {Panel} panel
 */
function keepTicket(player, panel) {
  const ticket = player.ticket();
  if (token && panel.is_over) sessionStorage.removeItem(token);
  else if (token && ticket) sessionStorage.setItem(token, ticket);
}

/** @param {Player} player */
function bindSettings(player) {
  const sliders = ["lag", "jitter", "loss"].map((id) => find(id, HTMLInputElement));
  const switches = ["prediction", "interpolation", "overlay"].map((id) => find(id, HTMLInputElement));
  const apply = () => {
    for (const it of sliders) it.nextElementSibling?.replaceChildren(`${it.value} ${it.dataset.unit}`);
    player.impair(sliders[0].valueAsNumber, sliders[1].valueAsNumber, sliders[2].valueAsNumber);
    player.switch(switches[0].checked, switches[1].checked, switches[2].checked);
    find("legend", HTMLElement).hidden = !switches[2].checked;
  };
  for (const input of [...sliders, ...switches]) {
    input.oninput = apply;
    // Or the arrow keys would go on moving it.
    input.onpointerup = () => setTimeout(() => input.blur());
  }
  apply();
}

/**
 * Returns a function that gives the keyboard and mouse input since it was last called.
 * @param {Field} field
 * @returns {() => Parameters<Player["update"]>}
 */
function watchInput(field) {
  /** @type {Set<string>} */
  const held = new Set();
  let [pointer, isPressed, hasClicked] = [{ clientX: 0, clientY: 0 }, false, false];
  addEventListener("keydown", (event) => {
    if (!(event.target instanceof HTMLInputElement && event.code.startsWith("Arrow"))) held.add(event.code);
    if (event.target === document.body && event.code.startsWith("Arrow")) event.preventDefault();
  });
  addEventListener("keyup", (event) => held.delete(event.code));
  addEventListener("blur", () => held.clear());
  addEventListener("pointermove", (event) => (pointer = event));
  for (const kind of ["pointerup", "pointercancel", "blur"]) addEventListener(kind, () => (isPressed = false));
  field.canvas.onpointerdown = (event) => ([pointer, isPressed, hasClicked] = [event, true, true]);
  /** @param {string[]} codes */
  const axis = (...codes) => FULL * Number(codes.some((code) => held.has(code)));
  return () => {
    // A click may begin and end between two drawn frames.
    const [[x, y], fires] = [field.placeOf(pointer), isPressed || hasClicked];
    hasClicked = false;
    const throttle = axis("KeyW", "ArrowUp") - axis("KeyS", "ArrowDown");
    return [throttle, axis("KeyA", "ArrowLeft") - axis("KeyD", "ArrowRight"), x, y, fires];
  };
}

/** @param {Panel} panel */
function showPanel(panel) {
  find("status", HTMLElement).textContent = panel.status.split(":")[0];
  find("light", HTMLElement).className = panel.is_live ? "good" : "warn";
  banner.hidden = panel.is_live;
  banner.replaceChildren(panel.status);
  if (panel.hash) banner.append(make("p", "faint", `The state at frame ${panel.frames}: ${panel.hash}`));
  find("figures", HTMLElement).replaceChildren(...Graph.legend(panel));
  const ranked = panel.players.toSorted((a, b) => b.kills - a.kills || a.deaths - b.deaths);
  const rows = ranked.map(({ name, color, kills, deaths, is_you, is_away }) => {
    const row = scoreRow(name, color, [kills, deaths]);
    row.classList.toggle("you", is_you);
    row.classList.toggle("away", is_away);
    return row;
  });
  find("scores", HTMLElement).replaceChildren(...rows);
  document.body.dataset.frames = String(panel.frames);
}

/** @param {string} text */
function announce(text) {
  const line = find("news", HTMLElement).appendChild(make("p", "", text));
  setTimeout(() => line.remove(), NEWS_MS);
}

async function play() {
  await load();
  /** @type {Shape[]} */
  const scenery = JSON.parse(Player.scenery());
  const field = new Field(find("field", HTMLCanvasElement), areaOf([scenery], 0.03));
  const [player, readInput, graph] = [join(), watchInput(field), new Graph(find("graph", HTMLCanvasElement))];
  bindSettings(player);
  for (let shownAt = -Infinity; ; ) {
    const now = await new Promise(requestAnimationFrame);
    /** @type {{shapes: Shape[], panel: Panel}} */
    const { shapes, panel } = JSON.parse(player.update(...readInput()));
    field.paint([scenery, shapes], (seat) => panel.players.find((it) => it.seat === seat)?.name ?? "");
    graph.add(now, panel);
    panel.news.forEach(announce);
    if (now - shownAt >= PANEL_MS) {
      shownAt = now;
      showPanel(panel);
      keepTicket(player, panel);
    }
  }
}

addEventListener("hashchange", () => location.reload());
play().catch((/** @type {Error} */ error) => {
  banner.hidden = false;
  banner.textContent = `Cannot play: ${error.message}`;
});

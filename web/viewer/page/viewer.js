// The replay viewer. Its page holds this file and canvas.js as one script, with the imports left out.
import { Field, areaOf, blank, find, make, scoreRow } from "./canvas.js";

/** @typedef {{shapes: Shape[], scores: [seat: number, score: number | null][]}} Picture */
/** @typedef {{frame: number, shooter: number, miss: string | null, rewound_frames: number, shapes: Shape[]}} Shot */
/** @typedef {{frame: number, kind: "event" | "presence" | "desync", text: string}} Mark */
/** @typedef {import("./canvas.js").Shape} Shape */
/**
 * @typedef {object} PageData
 * @property {string} room
 * @property {string} game
 * @property {number} tick_rate
 * @property {number} first_frame
 * @property {number} last_frame
 * @property {boolean} is_excerpt
 * @property {boolean} is_complete
 * @property {([name: string, color: number] | null)[]} players
 * @property {Shape[]} scenery
 * @property {{step: number, items: Picture[]}} pictures
 * @property {{step: number, items: Shot[], offered: number}} shots
 * @property {Picture} last_picture
 * @property {string | null} fault
 * @property {Mark[]} marks
 * @property {number} marks_left_out
 */

const MARK_COLORS = { event: "#ffc857", presence: "#5ab0ff", desync: "#ff5c5c" };
/** @type {Record<string, string>} */
const MISSES = { Future: "its view time is in the future", TooOld: "its view time is too old" };
/** For how long a shot stays on the screen in play. */
const SHOT_SECONDS = 0.35;
const LISTED_MARKS = 12;

/** @returns {Promise<PageData>} */
function load() {
  const bytes = Uint8Array.from(atob(find("data", HTMLElement).textContent ?? ""), (it) => it.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

const data = await load().catch((/** @type {Error} */ error) => {
  find("room", HTMLElement).textContent = "This page is damaged, or the browser is too old for it.";
  throw error;
});
const { first_frame: first, last_frame: last, tick_rate: rate, pictures, shots, marks } = data;
const samples = pictures.items.filter((_, index) => index % Math.ceil(pictures.items.length / 200) === 0);
const whole = areaOf([data.scenery, ...samples.map((picture) => picture.shapes)], 0.02);
const field = new Field(find("field", HTMLCanvasElement), whole);
const [seek, overlay] = [find("seek", HTMLInputElement), find("overlay", HTMLInputElement)];
const speed = find("speed", HTMLSelectElement);

/** In frames, with a fraction while it plays. */
let position = first;
let isPlaying = false;
/** The index of the shot that is being looked at, or -1. */
let chosen = -1;
/** The last close-up. Playing leaves it, unless the person has moved the camera since. */
let shotArea = whole;

/** @param {number} seat */
const nameOf = (seat) => data.players[seat]?.[0] ?? `seat ${seat}`;
/** @param {string} id @param {string} text */
const write = (id, text) => (find(id, HTMLElement).textContent = text);

/** @param {number} frame */
function timeOf(frame) {
  const tenths = Math.floor((10 * frame) / rate);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

/**
 * The index of the first item at or after a frame.
 * @param {{frame: number}[]} items
 * @param {number} frame
 */
function indexAt(items, frame) {
  const index = items.findIndex((item) => item.frame >= frame);
  return index < 0 ? items.length : index;
}

/** @type {(shape: Shape) => Shape} */
const faded = ([kind, color, numbers, text]) => [kind, color - Math.floor((color % 256) * 0.6), numbers, text];

function show() {
  const frame = Math.floor(position);
  const picture = frame === last ? data.last_picture : pictures.items[Math.floor((frame - first) / pictures.step)];
  const recent = shots.items.slice(indexAt(shots.items, frame - SHOT_SECONDS * rate), indexAt(shots.items, frame + 1));
  const shown = chosen >= 0 ? [shots.items[chosen]] : overlay.checked ? recent : [];
  // The picture is faded under a chosen shot, whose boxes would be hard to make out.
  const shapes = chosen < 0 ? picture.shapes : picture.shapes.map(faded);
  field.paint([data.scenery, shapes, ...shown.map((shot) => shot.shapes)], nameOf);

  const ranked = picture.scores.toSorted(([, a], [, b]) => (b ?? 0) - (a ?? 0));
  const rows = ranked.map(([seat, score]) => scoreRow(nameOf(seat), data.players[seat]?.[1] ?? 0, [score ?? ""]));
  find("scores", HTMLElement).replaceChildren(...rows);
  seek.valueAsNumber = frame;
  write("play", isPlaying ? "Pause" : "Play");
  write("clock", `${timeOf(frame)} / ${timeOf(last)} · frame ${frame}`);
  showVerdict();
  listMarks(frame);
}

function showVerdict() {
  const [shot, verdict] = [shots.items[chosen], find("verdict", HTMLElement)];
  if (!shot) return verdict.replaceChildren(`${shots.offered} shots. Step to one to see how it was judged.`);
  const cause = MISSES[shot.miss ?? ""];
  const ms = Math.round((1000 * shot.rewound_frames) / rate);
  verdict.replaceChildren(
    make("b", shot.miss ? "bad" : "good", shot.miss ? "Miss" : "Hit"),
    " by ",
    make("bdi", "", nameOf(shot.shooter)),
    cause ? `: ${cause}.` : `, judged ${shot.rewound_frames.toFixed(1)} frames (${ms} ms) in the past.`,
  );
}

/**
 * The rows are kept while they stay the same, so that one can be clicked in play.
 * @param {number} frame
 */
function listMarks(frame) {
  const [list, next] = [find("marks", HTMLElement), indexAt(marks, frame + 1)];
  if (list.dataset.next === String(next)) return;
  list.dataset.next = String(next);
  const from = Math.max(0, Math.min(next - LISTED_MARKS / 2, marks.length - LISTED_MARKS));
  const rows = marks.slice(from, from + LISTED_MARKS).map((mark) => {
    const dot = make("i", "dot");
    dot.style.color = MARK_COLORS[mark.kind];
    const row = make("button", mark.frame > frame ? "later" : "", make("time", "", timeOf(mark.frame)), dot, mark.text);
    row.onclick = () => go(mark.frame, false);
    return row;
  });
  list.replaceChildren(...rows);
}

function drawTicks() {
  const { pen, width, height } = blank(find("ticks", HTMLCanvasElement));
  pen.fillStyle = "#253044";
  pen.fillRect(0, 6, width, height - 12);
  // The rarer kinds last, so that none is hidden.
  for (const [kind, color] of Object.entries(MARK_COLORS)) {
    pen.fillStyle = color;
    const inset = kind === "event" ? 9 : 2;
    for (const { frame } of marks.filter((mark) => mark.kind === kind)) {
      pen.fillRect(1 + ((width - 4) * (frame - first)) / (last - first || 1), inset, 2, height - 2 * inset);
    }
  }
}

/** @param {Shot} shot */
function closeUp(shot) {
  const { left, right, bottom, top } = areaOf([shot.shapes], 0);
  const margin = (whole.right - whole.left) / 14;
  return { left: left - margin, right: right + margin, bottom: bottom - margin, top: top + margin };
}

/** @param {number} frame @param {boolean} plays @param {number} shot */
function go(frame, plays, shot = -1) {
  if (shot >= 0) field.area = shotArea = closeUp(shots.items[shot]);
  else if (plays && field.area === shotArea) field.area = whole;
  position = Math.min(Math.max(frame, first), last);
  [isPlaying, chosen] = [plays && position < last, shot];
  show();
}

/** @param {1 | -1} way */
const step = (way) => go(position - ((position - first) % pictures.step) + way * pictures.step, false);
const toggle = () => go(position < last ? position : first, !isPlaying);

/** @param {1 | -1} way */
function stepShot(way) {
  const index = chosen >= 0 ? chosen + way : indexAt(shots.items, Math.floor(position)) - Number(way < 0);
  if (shots.items[index]) go(shots.items[index].frame, false, index);
}

function describe() {
  document.title = `${data.room} · replay`;
  write("room", data.room);
  write("about", `${data.game} · ${rate} Hz · frames ${first} to ${last}`);
  const notices = [
    data.is_excerpt && "This is a part of the match.",
    !data.is_complete && "The recording stops before the match's end.",
    pictures.step > 1 && `Thinned to one frame in ${pictures.step}.`,
    data.fault && `It stops early: ${data.fault}.`,
    shots.step > 1 && `Thinned to one shot in ${shots.step}.`,
    data.marks_left_out > 0 && `The last ${data.marks_left_out} events are left out.`,
  ];
  write("notice", notices.filter(Boolean).join(" "));
  find("shots", HTMLElement).hidden = shots.items.length === 0;
  [seek.min, seek.max] = [String(first), String(last)];
}

/** @param {number} factor @param {number[]} around @param {number[]} shift */
function moveCamera(factor, [x, y], [right, up]) {
  const { area } = field;
  field.area = {
    left: x + (area.left - x) * factor + right,
    right: x + (area.right - x) * factor + right,
    bottom: y + (area.bottom - y) * factor + up,
    top: y + (area.top - y) * factor + up,
  };
  show();
}

function listen() {
  /** @type {[id: string, key: string, act: () => void][]} */
  const actions = [
    ["play", " ", toggle],
    ["back", "ArrowLeft", () => step(-1)],
    ["forward", "ArrowRight", () => step(1)],
    ["earlier", "ArrowUp", () => stepShot(-1)],
    ["later", "ArrowDown", () => stepShot(1)],
  ];
  for (const [id, , act] of actions) find(id, HTMLElement).onclick = act;
  addEventListener("keydown", (event) => {
    const action = actions.find(([, key]) => key === event.key);
    if (!action || event.target === speed || event.target === overlay) return;
    event.preventDefault();
    action[2]();
  });
  seek.oninput = () => go(seek.valueAsNumber, isPlaying);
  overlay.onchange = show;
  field.canvas.onwheel = (event) => {
    event.preventDefault();
    moveCamera(event.deltaY > 0 ? 1.15 : 1 / 1.15, field.placeOf(event), [0, 0]);
  };
  field.canvas.onpointermove = (event) => {
    if (!event.buttons) return;
    const [x, y] = field.placeOf(event);
    const from = field.placeOf({ clientX: event.clientX - event.movementX, clientY: event.clientY - event.movementY });
    moveCamera(1, [0, 0], [from[0] - x, from[1] - y]);
  };
  field.canvas.ondblclick = () => {
    field.area = whole;
    show();
  };
  new ResizeObserver(() => {
    drawTicks();
    show();
  }).observe(field.canvas);
}

/** @param {number} before in milliseconds, as `now` is */
function animate(before) {
  requestAnimationFrame((now) => {
    // A tab that was hidden goes on from where it was.
    const seconds = Math.min(Math.max(now - before, 0) / 1000, 0.25);
    if (isPlaying) go(position + seconds * rate * Number(speed.value), true);
    animate(now);
  });
}

describe();
listen();
go(first, true);
animate(performance.now());

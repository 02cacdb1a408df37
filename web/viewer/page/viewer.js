// The replay viewer: where it is in the match, and what is chosen. The other modules show that.
import { Address } from "./address.js";
import { Camera } from "./camera.js";
import { Field, areaOf, find, make } from "./canvas.js";
import { Tabs, bindKeys } from "./controls.js";
import { Match } from "./data.js";
import { Inspector } from "./inspector.js";
import { Lanes } from "./lanes.js";
import { MarkList, showMark } from "./marks.js";
import { showScoreboard } from "./scoreboard.js";
import { ShotList, showVerdict } from "./shots.js";

/** @typedef {import("./canvas.js").Shape} Shape */

/** For how long a shot stays on the screen in play. */
const SHOT_SECONDS = 0.35;
/** Pictures from which the extent of the field is taken. */
const SAMPLES = 6;
/** In play the inspector is redrawn this often, since it costs more than the field does. */
const INSPECTOR_MS = 250;
const [ZOOM_STEP, PAN_STEP] = [1.4, 0.1];

/** @type {(shape: Shape) => Shape} */
const faded = ([kind, color, numbers, detail]) => [kind, color - Math.floor((color % 256) * 0.6), numbers, detail];

/** @param {unknown} error */
function fail(error) {
  find("failure", HTMLElement).textContent = "This page is damaged or was cut short. Copy it again, or make it anew with replay view.";
  document.body.className = "failed";
  throw error;
}

class Viewer {
  /** In frames, with a fraction while it plays. */
  #position = 0;
  #isPlaying = false;
  /** What is chosen, by its number; -1 for none. */
  #shot = -1;
  #mark = -1;
  /** Whether what is chosen has yet to be brought into view. */
  #isNewChoice = false;
  #requests = 0;
  #inspectedAt = -Infinity;
  /** What the field shows. @type {{frame: number, layers: Shape[][]}} */
  #shown = { frame: 0, layers: [] };
  #address = new Address();
  #overlay = find("overlay", HTMLInputElement);
  #frameField = find("frame", HTMLInputElement);
  #tabs = new Tabs(() => this.#refresh());
  #match;
  #field;
  #camera;
  #lanes;
  #shots;
  #marks;
  #inspector;
  #filters;

  /** @param {Match} match @param {import("./canvas.js").Area} whole */
  constructor(match, whole) {
    this.#match = match;
    this.#field = new Field(find("field", HTMLCanvasElement), whole);
    this.#camera = new Camera(this.#field, () => this.#paint());
    this.#lanes = new Lanes(match, (frame) => this.#go(frame, this.#isPlaying), (it) => this.#chooseMark(it));
    this.#shots = new ShotList(match, (it) => this.#chooseShot(it));
    this.#marks = new MarkList(match, (it) => this.#chooseMark(it));
    this.#inspector = new Inspector(match);
    this.#filters = Object.entries({ ...this.#shots.filters, ...this.#marks.filters, ...this.#inspector.filters });
  }

  start() {
    this.#bindControls();
    this.#followAddress();
    addEventListener("hashchange", () => this.#followAddress());
    new ResizeObserver(() => this.#paint()).observe(this.#field.canvas);
    this.#animate(performance.now());
  }

  /** @param {number} position @param {boolean} plays @param {{shot?: number, mark?: number}} chosen */
  #go(position, plays, { shot = -1, mark = -1 } = {}) {
    const { first, last, pictures } = this.#match;
    this.#position = Math.min(Math.max(position, first), last);
    [this.#isPlaying, this.#shot, this.#mark] = [plays && this.#position < last, shot, mark];
    // Only what is chosen can lead to a frame that has no picture.
    if (!this.#isPlaying && shot < 0 && mark < 0) this.#position = pictures.keyAt(this.#position);
    this.#isNewChoice = shot >= 0 || mark >= 0;
    find("hint", HTMLElement).replaceChildren();
    this.#refresh();
  }

  /** @param {number} shot */
  #chooseShot(shot) {
    this.#go(this.#match.shots[shot][0], false, { shot });
  }

  /** @param {number} mark */
  #chooseMark(mark) {
    const { frame, shot } = this.#match.marks[mark];
    this.#go(frame, false, { mark, shot: shot ?? -1 });
  }

  /** @param {1 | -1} way @param {boolean} isSecond */
  #step(way, isSecond) {
    const [{ pictures, rate, last }, from] = [this.#match, Math.floor(this.#position)];
    const distance = isSecond ? rate : 1;
    this.#go(way > 0 ? (pictures.keyAfter(from + distance - 1) ?? last) : from - distance, false);
  }

  /** @param {1 | -1} way */
  #stepShot(way) {
    const shot = this.#shots.neighbor(Math.floor(this.#position), this.#shot, way);
    if (shot !== undefined) this.#chooseShot(shot);
  }

  #toggle() {
    this.#go(this.#position < this.#match.last ? this.#position : this.#match.first, !this.#isPlaying);
  }

  /** A frame that was typed, or is in the address. @param {string} text */
  #goToTyped(text) {
    const { first, last, rate } = this.#match;
    const [, minutes, seconds] = text.match(/^\s*(\d+):(\d+(?:\.\d+)?)\s*$/) ?? [];
    const digits = text.match(/^\s*(\d+|\d{1,3}(?:[,.\s]\d{3})+)\s*$/)?.[1].replace(/\D/g, "");
    const frame = minutes ? Math.ceil((60 * Number(minutes) + Number(seconds)) * rate - 1e-6) : Number(digits);
    const hint = find("hint", HTMLElement);
    if (Number.isNaN(frame)) {
      this.#go(this.#position, false);
      return hint.append("Type a frame, such as 600, or a time, such as 1:30.");
    }
    this.#go(frame, false);
    if (frame < first || frame > last) hint.append(`This page has frames ${first} to ${last}.`);
    else if (frame !== this.#position) hint.append(...this.#adviceFor(`frame ${frame}`, frame));
  }

  /** @param {string} what @param {number} frame */
  #adviceFor(what, frame) {
    const { first, rate } = this.#match;
    const command = `replay view FILE --from ${Math.max(frame - rate, first)} --to ${frame + rate} --out part.html`;
    return [`This page has no picture of ${what}. For every frame around it, run `, make("code", "", command)];
  }

  #refresh() {
    document.body.setAttribute("aria-busy", "true");
    this.#show().catch(fail);
  }

  /** All that belongs to a frame changes at once, when it has been unpacked. So no two parts disagree. */
  async #show() {
    const [match, request, shot] = [this.#match, ++this.#requests, this.#shot];
    const frame = this.#isPlaying ? match.pictures.keyAt(this.#position) : this.#position;
    const [from, until] = shot >= 0 ? [shot, shot + 1] : [match.shotAt(frame - SHOT_SECONDS * match.rate), match.shotAt(frame + 1)];
    const numbers = shot >= 0 || this.#overlay.checked ? Array.from({ length: until - from }, (_, index) => from + index) : [];
    const [picture, drawings] = await Promise.all([match.pictures.get(frame), Promise.all(numbers.map((it) => match.shotDrawings.get(it)))]);
    if (request !== this.#requests) return;

    // The picture is faded under a chosen shot, whose boxes would be hard to make out.
    const shapes = picture?.shapes ?? [];
    this.#shown = { frame, layers: [match.data.scenery, shot < 0 ? shapes : shapes.map(faded), ...drawings.map((it) => it?.shapes ?? [])] };
    const drawing = shot < 0 ? undefined : drawings[0];
    if (!drawing) this.#camera.leaveCloseUp();
    else if (this.#isNewChoice) this.#camera.closeUp(drawing.shapes);
    if (!picture) find("hint", HTMLElement).replaceChildren(...this.#adviceFor("this frame", frame));
    else if (shot >= 0 && !drawing) find("hint", HTMLElement).replaceChildren(...this.#adviceFor("this shot", frame));
    showVerdict(match, shot, drawing?.rest ?? []);
    showMark(match.marks[this.#mark]);
    this.#showPosition(frame);
    showScoreboard(match, frame, picture?.rest[0] ?? []);
    this.#paint();
    // In a narrow window the lists are below the field.
    if (this.#isNewChoice) find("stage", HTMLElement).scrollIntoView({ block: "nearest" });
    this.#isNewChoice = false;

    if (this.#tabs.selected === "inspector" && !(this.#isPlaying && performance.now() - this.#inspectedAt < INSPECTOR_MS)) {
      this.#inspectedAt = performance.now();
      await this.#inspector.show(frame, picture?.rest[1]);
    }
    if (request === this.#requests) document.body.setAttribute("aria-busy", "false");
  }

  #paint() {
    this.#field.paint(this.#shown.layers, (seat) => this.#match.nameOf(seat, this.#shown.frame));
  }

  /** @param {number} frame */
  #showPosition(frame) {
    const match = this.#match;
    find("play", HTMLElement).textContent = this.#isPlaying ? "Pause" : "Play";
    find("clock", HTMLElement).textContent = `${match.timeOf(frame)} / ${match.timeOf(match.last)}`;
    if (document.activeElement !== this.#frameField) this.#frameField.value = String(frame);
    this.#lanes.show(frame);
    this.#shots.show(frame, this.#shot, this.#isPlaying);
    this.#marks.show(frame, this.#mark, this.#isPlaying);
    // A choice is counted within its frame, so that the address also fits another page of the match.
    this.#address.write({
      frame,
      shot: this.#shot < 0 ? "" : this.#shot - match.shotAt(frame),
      mark: this.#mark < 0 ? "" : this.#mark - match.markAt(frame),
      tab: this.#tabs.selected,
      ...Object.fromEntries(this.#filters.map(([name, it]) => [name, it.type === "checkbox" ? (it.matches(":checked") ? "1" : "") : it.value])),
    });
  }

  #followAddress() {
    const [match, values] = [this.#match, Address.read()];
    this.#address.forget();
    for (const [name, control] of this.#filters) {
      if (control instanceof HTMLInputElement && control.type === "checkbox") control.checked = values.has(name);
      else control.value = values.get(name) ?? "";
      if (control instanceof HTMLSelectElement) control.selectedIndex = Math.max(control.selectedIndex, 0);
    }
    this.#shots.filter();
    this.#marks.filter();
    this.#tabs.select(values.get("tab"));
    const frame = Number(values.get("frame"));
    const [shot, mark] = [match.shotAt(frame) + Number(values.get("shot") ?? NaN), match.markAt(frame) + Number(values.get("mark") ?? NaN)];
    if (!values.has("frame")) this.#go(match.first, !matchMedia("(prefers-reduced-motion)").matches);
    else if (match.marks[mark]?.frame === frame) this.#chooseMark(mark);
    else if (match.shots[shot]?.[0] === frame) this.#chooseShot(shot);
    else this.#goToTyped(values.get("frame") ?? "");
  }

  #bindControls() {
    const [match, camera] = [this.#match, this.#camera];
    const hasShots = match.shots.length > 0;
    /** @type {[button: string, keys: string[], act: ((event: {shiftKey: boolean}) => void) | undefined][]} */
    const actions = [
      ["play", [" "], () => this.#toggle()],
      ["back", ["ArrowLeft"], (event) => this.#step(-1, event.shiftKey)],
      ["forward", ["ArrowRight"], (event) => this.#step(1, event.shiftKey)],
      ["earlier", ["ArrowUp"], hasShots ? () => this.#stepShot(-1) : undefined],
      ["later", ["ArrowDown"], hasShots ? () => this.#stepShot(1) : undefined],
      ["close", ["Escape"], () => (this.#frameField.blur(), this.#go(this.#position, this.#isPlaying))],
      ["zoom-in", ["+", "="], () => camera.zoom(1 / ZOOM_STEP)],
      ["zoom-out", ["-"], () => camera.zoom(ZOOM_STEP)],
      ["zoom-all", ["0"], () => camera.showAll()],
    ];
    for (const [id, , act] of actions) find(id, HTMLElement).onclick = act ?? null;
    bindKeys({
      ...Object.fromEntries(actions.flatMap(([, keys, act]) => keys.map((key) => [key, act]))),
      w: () => camera.pan(0, PAN_STEP),
      a: () => camera.pan(-PAN_STEP, 0),
      s: () => camera.pan(0, -PAN_STEP),
      d: () => camera.pan(PAN_STEP, 0),
      g: () => this.#frameField.focus(),
    });
    this.#frameField.onfocus = () => this.#frameField.select();
    this.#frameField.onblur = () => (this.#frameField.value = String(this.#shown.frame));
    this.#frameField.onkeydown = ({ key }) => {
      if (key !== "Enter") return;
      this.#goToTyped(this.#frameField.value);
      this.#frameField.blur();
    };
    this.#overlay.onchange = () => this.#refresh();
    for (const [, control] of this.#filters) {
      control.oninput = () => {
        if (control instanceof HTMLSelectElement) [this.#shots, this.#marks].forEach((list) => list.filter());
        this.#refresh();
      };
    }
  }

  /** @param {number} before in milliseconds, as `now` is */
  #animate(before) {
    requestAnimationFrame((now) => {
      // A tab that was hidden goes on from where it was.
      const seconds = Math.min(Math.max(now - before, 0) / 1000, 0.25);
      const speed = Number(find("speed", HTMLSelectElement).value);
      // It waits for a part that is being unpacked, or a slow machine would never show one.
      const isReady = document.body.getAttribute("aria-busy") === "false";
      if (this.#isPlaying && isReady) this.#go(this.#position + seconds * this.#match.rate * speed, true);
      this.#animate(this.#isPlaying && !isReady ? before : now);
    });
  }
}

/** @param {Match} match */
function describe({ data, first, last, rate, pictures, shots, shotDrawings }) {
  document.title = `${data.room} · replay`;
  find("room", HTMLElement).textContent = data.room;
  find("about", HTMLElement).textContent = `${data.game} · ${rate} Hz · frames ${first} to ${last}`;
  const notices = [
    data.is_excerpt && "This is a part of the match.",
    !data.is_complete && "The recording stops before the match's end.",
    data.fault && `It stops early: ${data.fault}.`,
    pictures.step > 1 && `Thinned to one frame in ${pictures.step}, and frames with events.`,
    shotDrawings.step > 1 && `One shot in ${shotDrawings.step} is drawn.`,
    data.shots.left_out > 0 && `The last ${data.shots.left_out} shots are left out.`,
    data.timeline.left_out > 0 && `${data.timeline.left_out} late events are left out, and the lanes may end early.`,
  ];
  find("notice", HTMLElement).textContent = notices.filter(Boolean).join(" ");
  for (const element of document.querySelectorAll(".with-shots")) element.toggleAttribute("hidden", shots.length === 0);
}

async function openMatch() {
  const match = await Match.load();
  const { keys } = match.pictures;
  const sampled = Array.from({ length: SAMPLES }, (_, index) => keys[Math.round((index * (keys.length - 1)) / (SAMPLES - 1))]);
  const samples = await Promise.all(sampled.map((key) => match.pictures.get(key)));
  describe(match);
  document.body.className = "";
  new Viewer(match, areaOf([match.data.scenery, ...samples.map((it) => it?.shapes ?? [])], 0.02)).start();
}

openMatch().catch(fail);

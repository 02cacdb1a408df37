import type { Bot, Game, Player, Presence } from "./game.js";
import * as engine from "./generated/engine.js";
import { type Join, joinToJson } from "./join.js";
import { Adapter } from "./rules.js";
import { type Audience, type Update, readUpdate } from "./update.js";

/** A state's frame and hash, which are the same on every machine. */
export interface StateHash {
  frames: number;
  hash: string;
}

/** One of a client's own desyncs. */
export interface Desync {
  /** The first frame that differed. */
  frame: number;
  /** The same, unless only a range is known. */
  lastFrame: number;
  /** Each that differed, such as "runners[0].score: 4, expected 3". */
  fields: string[];
  isRepaired: boolean;
}

/** Figures about a client's connection and prediction. */
export interface Stats {
  /** The best recent round trip. */
  roundTripMs: number | null;
  /** The share of recent messages that were lost, from 0 to 1. */
  loss: number;
  /** From an input being taken until the predicted timeline shows it. */
  inputDelayMs: number;
  /** The same for the confirmed timeline. */
  confirmDelayMs: number;
  /** The longest wait between two frames since it was first live. */
  longestStallMs: number;
  /** How many frames the last update ran again because a guess was wrong. */
  rollbackDepth: number;
  /** How many updates did so. */
  rollbacks: number;
  framesReceived: number;
  reconnects: number;
  commandsSent: number;
  commandsApplied: number;
  /** The state from which it began to step: the match's first, or a snapshot's. */
  simulatedFrom: number;
  /** Whether that snapshot came from one player, with no other to confirm it. */
  isUnverified: boolean;
}

/** An object of the engine's. A misuse is refused here, since an exception must not pass through the engine. */
class Handle<T extends { free(): void }> {
  #inner: T | undefined;
  #isBusy = false;

  constructor(inner: T) {
    this.#inner = inner;
  }

  use<R>(call: (inner: T) => R): R {
    if (!this.#inner) throw new Error("it has been closed");
    if (this.#isBusy) throw new Error("a client cannot be used from inside its own game");
    this.#isBusy = true;
    try {
      return call(this.#inner);
    } finally {
      this.#isBusy = false;
    }
  }

  close(): void {
    if (this.#inner) this.use((it) => it.free());
    this.#inner = undefined;
  }
}

/** The engine would take any other number modulo its range. */
function whole(value: number, most: number, name: string): number {
  if (Number.isInteger(value) && value >= 0 && value <= most) return value;
  throw new RangeError(`${name} must be a whole number from 0 to ${most}, and is ${value}`);
}

const frameNumber = (frames: number): number => whole(frames, 2 ** 32 - 1, "a frame");

/** One machine's place in a match. It reconnects by itself. A method that returns false could not act just now. */
export class Client<S extends object, I, C, E> {
  readonly #game: Adapter<S, I, C, E>;
  readonly #handle: Handle<engine.Client>;

  /** @internal */
  constructor(game: Game<S, I, C, E>, start: (game: Adapter<S, I, C, E>) => engine.Client) {
    this.#game = new Adapter(game);
    this.#handle = new Handle(start(this.#game));
  }

  /**
   * Call it on every drawn frame. It takes what each player here holds, talks to the relay, runs the frames that
   * are due, and returns what to show.
   */
  update(...inputs: I[]): Update<S, E> {
    return readUpdate(this.#handle.use((it) => it.update(inputs)));
  }

  /** Queues a command. It will happen exactly once, after those before it, unless the client ends first. */
  command(command: C, player = 0): boolean {
    return this.#handle.use((it) => it.command(whole(player, 7, "a player"), command));
  }

  /** Sends a side message of up to 1 KiB, outside the frames. */
  say(message: string | Uint8Array, audience: Audience = "all"): boolean {
    const bytes = typeof message === "string" ? new TextEncoder().encode(message) : message;
    const seat = audience === "all" || audience === "team" ? undefined : whole(audience, 127, "a seat");
    return this.#handle.use((it) => it.say(bytes, audience === "team", seat));
  }

  /** Says that the game has loaded. It is needed only with `waitForLoading`. */
  ready(): void {
    this.#handle.use((it) => it.ready());
  }

  /** Asks to stop the match for everyone, as the room allows, or ends this player's own pause. */
  setPaused(isPaused: boolean): boolean {
    return this.#handle.use((it) => it.set_paused(isPaused));
  }

  /** For a page that is hidden, or shown again. A suspended client gives up on nothing. */
  setSuspended(isSuspended: boolean): void {
    this.#handle.use((it) => it.set_suspended(isSuspended));
  }

  /** Changes the prediction, and whether the screen blends two states, from the next update on. */
  setDrawing({ predict = 0, deadReckon = false, interpolate = true }: { predict?: number; deadReckon?: boolean; interpolate?: boolean }): void {
    this.#handle.use((it) => it.set_drawing(whole(predict, 255, "predict"), deadReckon, interpolate));
  }

  /** Leaves once the queued commands have landed, or at the state of this frame. Keep updating until it has ended. */
  leave(at?: number): void {
    this.#handle.use((it) => it.leave(at === undefined ? at : frameNumber(at)));
  }

  /** In a replay: goes to the state at this frame, or to the nearest that the match has. */
  seek(frames: number): void {
    this.#handle.use((it) => it.seek(frameNumber(frames)));
  }

  /** In a replay: sets the speed, from 0 to 64. */
  setSpeed(speed: number): void {
    this.#handle.use((it) => it.set_speed(speed));
  }

  /** A copy of about this much of the match's end, for a kill-cam, if there is any. */
  instantReplay(milliseconds: number): InstantReplay<S, E> | undefined {
    const inner = this.#handle.use((it) => it.instant_replay(milliseconds));
    return inner && new InstantReplay(inner);
  }

  /** On a relay that has keys: a secret that gets a player their seat back, as their token, after a reload. */
  ticket(player = 0): string | undefined {
    return this.#handle.use((it) => it.ticket(player));
  }

  /** The match's id, once its seats are filled. */
  matchId(): string | undefined {
    return this.#handle.use((it) => it.match_id());
  }

  /** For a local client: the match so far, as the bytes of a .flk file. */
  recording(): Uint8Array | undefined {
    return this.#handle.use((it) => it.recording());
  }

  /** The confirmed state's hash. */
  hash(): StateHash {
    return JSON.parse(this.#handle.use((it) => it.hash()));
  }

  /** Who has each seat in the confirmed state. */
  seats(): { player: Player | null; presence: Presence }[] {
    return JSON.parse(this.#handle.use((it) => it.seats()));
  }

  /** Its own desyncs, oldest first: the last 64. */
  desyncs(): Desync[] {
    return JSON.parse(this.#handle.use((it) => it.desyncs()));
  }

  /** Figures as of the last update. */
  stats(): Stats {
    return JSON.parse(this.#handle.use((it) => it.stats()));
  }

  /** The last value that the game threw, with its stack. */
  get gameError(): unknown {
    return this.#game.thrown;
  }

  /** For testing what a game does about a desync: changes the state once, after this online client's step of a frame. */
  plantDesync(frame: number, change: (state: S) => void): void {
    this.#game.fault = change;
    this.#handle.use((it) => it.plant_desync(frameNumber(frame)));
  }

  /** Leaves the match without waiting for the relay's answer, and frees the client. */
  close(): void {
    this.#handle.close();
  }
}

/** A copy of a match's last seconds, with its own clock. Keep updating the client, and draw this in its place. */
export class InstantReplay<S, E> {
  readonly #handle: Handle<engine.InstantReplay>;

  /** @internal */
  constructor(inner: engine.InstantReplay) {
    this.#handle = new Handle(inner);
  }

  /** Moves on by this much at its speed, and returns what to show. It is "live" until it has reached its last state. */
  update(elapsedMs: number): Update<S, E> {
    return readUpdate(this.#handle.use((it) => it.update(elapsedMs)));
  }

  /** Makes a seat the view's own. At first that is the client's. */
  setSeat(seat: number): void {
    this.#handle.use((it) => it.set_seat(whole(seat, 127, "a seat")));
  }

  /** Sets its speed, from 0 to 64. */
  setSpeed(speed: number): void {
    this.#handle.use((it) => it.set_speed(speed));
  }

  /** Goes to the state at this frame, or to the nearest that it has. */
  seek(frames: number): void {
    this.#handle.use((it) => it.seek(frameNumber(frames)));
  }

  /** Frees it. */
  close(): void {
    this.#handle.close();
  }
}

/** Starts joining a room through a relay's WebSocket, such as `wss://relay.example/ws`. */
export function connect<S extends object, I, C, E>(game: Game<S, I, C, E>, url: string, join: Join): Client<S, I, C, E> {
  return new Client(game, (it) => engine.Client.join(it, String(url), joinToJson(join)));
}

/** Plays on this machine alone, with no socket and no delay. */
export function playLocally<S extends object, I, C, E>(game: Game<S, I, C, E>, join: Join): Client<S, I, C, E> {
  return new Client(game, (it) => engine.Client.join(it, undefined, joinToJson(join)));
}

/** Shows the match in the bytes of a .flk file. */
export function replay<S extends object, I, C, E>(game: Game<S, I, C, E>, file: Uint8Array): Client<S, I, C, E> {
  return new Client(game, (it) => engine.Client.replay(it, file));
}

/** Runs a .flk file to its end, and throws unless each hash that its players had comes out. */
export function verify<S extends object, I, C, E>(game: Game<S, I, C, E>, file: Uint8Array): StateHash {
  return JSON.parse(engine.verify(new Adapter(game), file));
}

/**
 * Tests that the game is deterministic. Bots play a match, each frame of which is also run a second time, on a
 * copy, and on a state that was saved and loaded. It throws with the first field that differs.
 */
export function selfTest<S extends object, I, C, E>(
  game: Game<S, I, C, E>,
  bot: Bot<S, I, C>,
  { seats = 2, frames = 3600, seed = 1n }: { seats?: number; frames?: number; seed?: bigint } = {},
): StateHash {
  const adapter = Object.assign(new Adapter(game), { bot });
  return JSON.parse(engine.self_test(adapter, whole(seats, 128, "seats"), frameNumber(frames), seed));
}

import type { Writer } from "./encoding.js";
import type { Rng } from "./math/rng.js";
import type { Schema } from "./schema.js";

/** A game's rules, with its state `S`, input `I`, command `C` and event `E`. */
export interface Game<S extends object, I, C, E> {
  /** The game's name and rules version, such as "coins/1". */
  id: string;
  /** Logic frames a second in a new room. Default 60. */
  tickRate?: number;
  /** All that `step` changes or depends on. */
  state: Schema<S>;
  /** What a player holds: up to 64 bytes. */
  input: Schema<I>;
  /** What a player does once: up to 8 KiB. */
  command: Schema<C>;
  /** The state at frame 0. */
  create(setup: Setup, rng: Rng): S;
  /** Advances the state by one frame. If it throws, the client ends with "gameFailed". */
  step(state: S, frame: Frame<I, C, E>, rng: Rng): void;
  /** The result, once there is one. The match ends at the first state that has it. */
  outcome?(state: S): Partial<Outcome> | undefined;
  /** Writes the assets, so that a client with other ones is refused. */
  writeAssets?(writer: Writer): void;
  /** For held fire: whether this input shoots, and so needs its seat's sight. */
  isFiring?(input: I): boolean;
  /** Whether two events are one cue, before and after a rollback. By default they must be equal as JSON. */
  isSameCue?(a: E, b: E): boolean;
  /**
   * For a big world that does less in a predicted frame: frames then have `predictedFor`, and the predicted
   * state is rebuilt after this many confirmed ones.
   */
  predictionRebuildFrames?: number;
}

/** Returns the game as it is. It lets TypeScript work the types out from the schemas. */
export function defineGame<S extends object, I, C, E = unknown>(game: Game<S, I, C, E>): Game<S, I, C, E> {
  return game;
}

/** A player without a person. It returns its input, and adds to `commands`. */
export type Bot<S, I, C> = (state: S, seat: number, rng: Rng, commands: C[]) => I;

/** Who has a seat. */
export interface Player {
  name: string;
  team: number;
  /** The bytes that they joined with. */
  loadout: number[];
}

/** What a match begins with. */
export interface Setup {
  /** Logic frames a second. */
  tickRate: number;
  /** One for each seat; null for an open one. */
  players: (Player | null)[];
  /** The bytes that the room's creator chose. */
  options: number[];
}

/** Whether a person is driving a seat. Its input is the schema's zero unless it is live. */
export type Presence = "notArrived" | "live" | "silent" | "catchingUp" | "quit" | "timedOut" | "removed" | "diverged";

/** The moments, in frames, at which a player saw the others and themselves. Each is a whole number of 256ths. */
export interface Sight {
  others: number;
  own: number;
}

/** A command, with who gave it and what they saw. */
export interface Issued<C> {
  seat: number;
  sight: Sight;
  command: C;
}

/** All that the players did in one frame. Any value of their types may arrive as an input or a command. */
export interface Frame<I, C, E> {
  /** Its step takes the state at this number to the state at the next. */
  number: number;
  /** Logic frames a second. */
  tickRate: number;
  /** What each seat holds. */
  inputs: I[];
  /** What each seat saw, for an input that is firing; else the present. */
  sights: Sight[];
  /** By seat. */
  presences: Presence[];
  /** By seat; null for an open one. */
  readonly players: (Player | null)[];
  /** By seat, and then in the order in which they were given. */
  commands: Issued<C>[];
  /** The bytes that your backend sent to this frame. */
  systemCommands: number[][];
  /** The seats whose presence changed in this frame. */
  presenceChanges: number[];
  /** The seats that a player took in this frame. */
  joins: number[];
  /** Those of them in which a player replaced another. */
  substitutions: number[];
  /** In a predicted frame of a game with `predictionRebuildFrames`: the seats of this client's players. */
  predictedFor: number[] | null;
  /** Reports something that happened in this frame. It is copied, so it must be plain data. */
  emit(event: E): void;
}

/** A match's result. */
export interface Outcome {
  /** Their seats; none for a draw. */
  winners: number[];
  /** Whole numbers, by seat. */
  scores: number[];
  /** Up to 4 KiB for your backend. */
  details: string;
}

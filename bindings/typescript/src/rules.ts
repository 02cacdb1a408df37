import { Reader, Writer } from "./encoding.js";
import type { Bot, Frame, Game, Player } from "./game.js";
import { Rng } from "./math/rng.js";
import type { Schema } from "./schema.js";

const KINDS = ["state", "input", "command"] as const;
const INPUT = 1;

const toJson = (value: unknown): string => JSON.stringify(value, (_, it: unknown) => (typeof it === "bigint" ? String(it) : it));

/** A game as the engine calls it. Whatever it throws is a string. */
export class Adapter<S extends object, I, C, E> {
  readonly id: string;
  readonly tickRate: number;
  readonly rebuildFrames: number;
  bot?: Bot<S, I, C>;
  fault?: (state: S) => void;
  /** The last that the game threw, other than for bytes that did not decode. */
  thrown: unknown;
  readonly #game: Game<S, I, C, E>;
  readonly #rng = new Rng(0n);

  constructor(game: Game<S, I, C, E>) {
    if (typeof game.id !== "string") throw new TypeError("the game needs an id");
    [this.#game, this.id] = [game, game.id];
    [this.tickRate, this.rebuildFrames] = [game.tickRate ?? 60, game.predictionRebuildFrames ?? 0];
  }

  get rngState(): bigint {
    return this.#rng.state;
  }

  // The engine's u64 may arrive with a sign.
  lendRng(state: bigint, increment: bigint): void {
    [this.#rng.state, this.#rng.increment] = [BigInt.asUintN(64, state), BigInt.asUintN(64, increment)];
  }

  assets(): Uint8Array {
    const writer = new Writer();
    this.#guard("the assets do not encode: ", () => this.#game.writeAssets?.(writer));
    return writer.finish();
  }

  create(setup: string): S {
    return this.#guard("creating the state failed: ", () => this.#game.create(JSON.parse(setup), this.#rng));
  }

  step(state: S, json: string, players: string, values: unknown[]): E[] {
    const events: E[] = [];
    this.#guard("", () => {
      const given: Frame<I, C, E> = JSON.parse(json);
      const seats = given.presences.length;
      // Copies, since the state may keep or change one.
      const inputs = values.slice(0, seats).map((it) => this.#game.input.copy(this.#input(it)));
      given.commands.forEach((it, index) => (it.command = values[seats + index] as C));
      const emit = (event: E): void => void events.push(structuredClone(event));
      const frame = {
        ...given,
        inputs,
        emit,
        get players(): (Player | null)[] {
          return JSON.parse(players);
        },
      };
      this.#game.step(state, frame, this.#rng);
    });
    return events;
  }

  outcome(state: S): string | undefined {
    return this.#guard("", () => {
      const outcome = this.#game.outcome?.(state);
      return outcome ? JSON.stringify({ winners: [], scores: [], details: "", ...outcome }) : undefined;
    });
  }

  copy(state: S): S {
    return this.#guard("copying the state failed: ", () => this.#game.state.copy(state));
  }

  encode(kind: number, value: unknown): Uint8Array {
    const writer = new Writer();
    this.#guard(`the ${KINDS[kind]} does not encode: `, () => this.#schema(kind).write(writer, kind === INPUT ? this.#input(value) : value));
    return writer.finish();
  }

  decode(kind: number, bytes: Uint8Array): [unknown, number] {
    try {
      const reader = new Reader(bytes);
      return [this.#schema(kind).read(reader), bytes.length - reader.rest.length];
    } catch (error) {
      throw `the ${KINDS[kind]} does not decode: ${String(error)}`;
    }
  }

  describe(kind: number, value: unknown): string {
    return this.#guard("", () => toJson(this.#schema(kind).describe(kind === INPUT ? this.#input(value) : value)));
  }

  isFiring(input: unknown): boolean {
    return this.#guard("", () => Boolean(this.#game.isFiring?.(this.#input(input))));
  }

  isSameCue(a: E, b: E): boolean {
    return this.#guard("", () => Boolean(this.#game.isSameCue?.(a, b) ?? toJson(a) === toJson(b)));
  }

  runBot(state: S, seat: number): unknown[] {
    const commands: C[] = [];
    return this.#guard("the bot failed: ", () => [this.bot?.(state, seat, this.#rng, commands), ...commands]);
  }

  free(state: S): void {
    this.#game.state.free?.(state);
  }

  corrupt(state: S): void {
    this.#guard("", () => this.fault?.(state));
  }

  #schema(kind: number): Schema<unknown> {
    return this.#game[KINDS[kind]];
  }

  #input(value: unknown): I {
    return value === undefined ? this.#game.input.zero() : (value as I);
  }

  #guard<T>(what: string, call: () => T): T {
    try {
      return call();
    } catch (error) {
      this.thrown = error;
      throw what + String(error);
    }
  }
}

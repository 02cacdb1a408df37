import type { Outcome } from "./game.js";

/** Why a client stopped. Later versions may add more. */
export type Ending =
  | "left" | "finished" | "matchOver" | "refused" | "replaced" | "unreachable"
  | "tooSlow" | "diverged" | "cutShort" | "protocol" | "gameFailed";

/** What a client is doing. Later versions may add more. */
export type Status =
  | { kind: "connecting" | "waitingForPlayers" | "loading" | "live" | "held" | "suspended" | "weakSignal" | "reconnecting" | "leaving" }
  | { kind: "starting"; milliseconds: number }
  | { kind: "paused"; by: number; milliseconds: number | null }
  | { kind: "waitingFor"; seat: number }
  | { kind: "downloading" | "catchingUp"; done: number; total: number }
  | { kind: "ended"; ending: Ending; text: string; outcome: Outcome | null };

/** Two states in a row, and how far between them the screen is. */
export interface Timeline<S> {
  /** The state one step before `current`. */
  previous: S;
  /** The newest state. */
  current: S;
  /** Draw `previous` blended toward `current` by this much, from 0 to 1. */
  alpha: number;
  /** The moment that this blend shows, in frames. */
  time: number;
  /** How many steps `current` has taken. */
  frames: number;
  /** If this update replaced a wrong guess: one frame's state with that guess, and with what has arrived since. */
  correction?: { before: S; after: S };
}

/** The match on one screen. Read its states, but neither change nor keep them. */
export interface View<S> {
  /** The first player's seat; 0 for a client that has none. */
  seat: number;
  /** Those of the players here, in order. */
  seats: number[];
  /** What has really happened, a moment ago. */
  confirmed: Timeline<S>;
  /** A guess at the present. Without prediction it is the confirmed timeline. */
  predicted: Timeline<S>;
  /** The timeline to draw what belongs to a seat from. Shots are stamped with the moments that it shows. */
  of(seat: number): Timeline<S>;
}

/** One of the game's events. */
export interface GameEvent<E> {
  what: E;
  /** The frame whose step emitted it. */
  frame: number;
  /** Whether it came from a fast-forward: count it, but play no sound for it. */
  isPast: boolean;
}

/** Who a side message is for: everyone, the sender's team, or a seat. */
export type Audience = "all" | "team" | number;

/** A side message, such as a line of chat. */
export interface Message {
  /** The sender's. */
  seat: number;
  /** The sender's. Show it and `text` as text, and never as HTML. */
  name: string;
  audience: Audience;
  bytes: Uint8Array;
  /** Those bytes as UTF-8. */
  text: string;
}

/** What to show. */
export interface Update<S, E> {
  status: Status;
  /** There is none until the match's setup has come. */
  view?: View<S>;
  /** Those of the confirmed frames that this update ran. They are final. */
  events: GameEvent<E>[];
  /** Each event once, as soon as any timeline has it. One may prove wrong, so use them for effects. */
  cues: GameEvent<E>[];
  /** Those that came since the last update. */
  messages: Message[];
  /** Whether the confirmed state was replaced, so that events were skipped or are untrue. */
  hasJumped: boolean;
}

/** @internal It reads the engine's JSON, and the values that follow it. */
export function readUpdate<S, E>([json, ...values]: unknown[]): Update<S, E> {
  const update: Update<S, E> & { view: { deadReckon: boolean } | null } = JSON.parse(json as string);
  const events = [...update.events, ...update.cues];
  events.forEach((it, index) => (it.what = values[index] as E));
  for (const message of update.messages) {
    message.bytes = Uint8Array.from(message.bytes);
    message.text = new TextDecoder().decode(message.bytes);
  }
  if (!update.view) return { ...update, view: undefined };
  const { seats, confirmed, predicted, deadReckon } = update.view;
  [confirmed, predicted].forEach((it, index) => {
    const [previous, current, before, after] = values.slice(events.length + 4 * index) as S[];
    Object.assign(it, { previous, current, correction: before && after && { before, after } });
  });
  const seat = seats[0] ?? 0;
  const of = (owner: number): Timeline<S> => (deadReckon || owner === seat || seats.includes(owner) ? predicted : confirmed);
  return { ...update, view: { seat, seats, confirmed, predicted, of } };
}

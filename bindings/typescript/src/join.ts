/** One player at this machine. */
export interface LocalPlayer {
  /** The same name takes its seat back, even from a new page. A token's name replaces it. */
  name: string;
  /** For a relay that has keys: a token from your backend, or a ticket. */
  token?: string;
  team?: number;
  /** Up to 128 bytes that the game finds in their `Player`. */
  loadout?: Uint8Array;
}

/** Which room to join and as whom. From `seats` on, it describes the room to create if there is none. */
export interface Join extends LocalPlayer {
  room: string;
  /** For couch play: up to 7 more players, who are numbered from 1. */
  localPlayers?: LocalPlayer[];
  /** By default the client plays, unless its token says otherwise. */
  role?: "player" | "spectator" | "referee";
  /** The most frames by which the predicted timeline runs ahead. Default 0, for pure lockstep. */
  predict?: number;
  /** Whether the other players are drawn from the predicted timeline too. */
  deadReckon?: boolean;
  /** Whether to catch up by frames alone, and so get every event of the match. */
  withoutSnapshots?: boolean;
  /** Whether the client stays "loading" until `ready` is called. */
  waitForLoading?: boolean;
  /** The longest instant replay, up to a minute. Default 7 s. */
  instantReplayMs?: number;
  /** How long to keep trying a silent relay. Default 30 s. */
  timeoutMs?: number;
  /** How long one update may spend on fast-forwarding. Default 8 ms. */
  catchUpBudgetMs?: number;
  /** How many players the room is for. Default 2. */
  seats?: number;
  /** Logic frames a second. By default the game's. */
  tickRate?: number;
  /** The wait before frame 0, and after a pause. */
  countdownMs?: number;
  /** Up to 4 KiB that the game finds in its `Setup`. */
  options?: Uint8Array;
  /** For the match's generator. By default the relay draws one. */
  seed?: bigint;
  /** Frames to a message. Default 1. */
  sendInterval?: number;
  /** If set, each frame waits this long at most for every live player's input. */
  strictMs?: number;
  /** For how long each player may pause in all. */
  pauseMs?: number;
  /** If set, only the player in this seat may. */
  pauser?: number;
  /** Who decides when states differ. Default "majority". */
  voting?: "majority" | "teams" | "referee";
  /** How many may watch at once. Default 1,000. */
  spectators?: number;
  /** How far the relay keeps them behind the players. */
  spectatorDelayMs?: number;
  /** If set, a new name may take a seat that was left, this long after its player timed out. */
  substitutesMs?: number;
  /** The bytes of a .flk file, for the match to go on from. */
  savedGame?: Uint8Array;
  /** The frame to go on from. By default the file's last. */
  savedGameAt?: number;
}

/** @internal */
export function joinToJson({ name, token, team, loadout, pauser, voting = "majority", ...rest }: Join): string {
  const anyone = pauser === undefined ? "Anyone" : { Only: pauser };
  const options = {
    ...rest,
    player: { name, token, team, loadout },
    pausers: rest.pauseMs ? anyone : "Nobody",
    voting: voting.replace(/^./, (it) => it.toUpperCase()),
    seed: rest.seed?.toString(),
  };
  // A Buffer has become something else by the time that it is the argument.
  return JSON.stringify(options, function (this: Record<string, unknown>, key, value: unknown) {
    return this[key] instanceof Uint8Array ? [...this[key]] : value;
  });
}

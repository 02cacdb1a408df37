// One bot in the coin game, with the flags and the result line of `framelock-sim bots`.
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { type Client, Rng, connect } from "framelock";
import { type Grab, type Scored, type Stick, type World, chase, coins } from "./coins.js";

// A command that is given closer to the last frame than this might not land.
const LANDING_FRAMES = 90;

function report(client: Client<World, Stick, Grab, Scored>, name: string, room: string, seat: number, isJson: boolean): void {
  const [stats, { frames, hash }, desyncs] = [client.stats(), client.hash(), client.desyncs()];
  const stall = Math.floor(stats.longestStallMs);
  const json = {
    commands_applied: stats.commandsApplied,
    commands_sent: stats.commandsSent,
    desyncs: desyncs.map((it) => ({ fields: it.fields, frame: it.frame, last_frame: it.lastFrame, repaired: it.isRepaired })),
    frames,
    hash,
    longest_stall_ms: stall,
    name,
    reconnects: stats.reconnects,
    rollbacks: stats.rollbacks,
    room,
    seat,
    simulated_from: stats.simulatedFrom,
    transport: "websocket",
  };
  const text =
    `${name}: seat ${seat}, frame ${frames}, hash ${hash}, ${stats.commandsApplied} of ${stats.commandsSent} commands applied, ` +
    `longest stall ${stall} ms, ${stats.reconnects} reconnects, ${stats.rollbacks} rollbacks, simulated from frame ${stats.simulatedFrom}` +
    desyncs.map((it) => `\n  a desync in frame ${it.frame}: ${it.fields.join("; ")}, ${it.isRepaired ? "" : "not "}repaired`).join("");
  console.log(isJson ? JSON.stringify(json) : text);
  if (desyncs.at(-1)?.isRepaired === false) throw new Error("it ended on a state that the others do not share");
}

async function play(): Promise<void> {
  const text = { type: "string" } as const;
  const options = { relay: text, room: text, name: text, players: text, frames: text, predict: text, "corrupt-at": text };
  const flags = parseArgs({ options: { ...options, json: { type: "boolean" } } }).values;
  function number(flag: keyof typeof options): number | undefined {
    if (!/^\d+$/.test(flags[flag] ?? "0")) throw new Error(`--${flag} needs a whole number`);
    return flags[flag] === undefined ? undefined : Number(flags[flag]);
  }
  const { relay, room, name = "typescript", json = false } = flags;
  if (!relay || !room) throw new Error("--relay, which is a ws:// URL, and --room are needed");
  const [frames, corruptAt] = [number("frames"), number("corrupt-at")];
  const client = connect(coins, relay, { room, name, seats: number("players"), predict: number("predict") });
  try {
    if (frames !== undefined) client.leave(frames);
    if (corruptAt !== undefined) client.plantDesync(corruptAt, (world) => void (world.runners[0].score ^= 1));
    const rng = new Rng(BigInt(Date.now()));
    for (let [stick, actedAt] = [{ x: 0, y: 0 }, -1]; ; await sleep(3)) {
      const { status, view } = client.update(stick);
      if (status.kind === "ended") {
        const isPlanned = ["left", "finished"].includes(status.ending) || (status.ending === "matchOver" && frames === undefined);
        if (!isPlanned || !view) throw new Error(status.text);
        return report(client, name, room, view.seat, json);
      }
      if (status.kind !== "live" || !view || view.confirmed.frames === actedAt) continue;
      const grabs: Grab[] = [];
      [stick, actedAt] = [chase(view.predicted.current, view.seat, rng, grabs), view.confirmed.frames];
      if (actedAt + LANDING_FRAMES < (frames ?? Infinity)) grabs.forEach((it) => client.command(it));
    }
  } finally {
    client.close();
  }
}

await play().catch((error: Error) => {
  console.error(`error: ${error.message}`);
  process.exitCode = 1;
});

import { type Frame, type Infer, type Rng, type Vec2, defineGame, fixed, schema, vec2 } from "framelock";

const runner = schema.struct({ position: schema.vec2, score: schema.u32 });
const world = schema.struct({ runners: schema.array(runner), coin: schema.vec2 });
// What a player holds: each axis is -1, 0 or 1.
const stick = schema.struct({ x: schema.i8, y: schema.i8 });
// What a player does once.
const grab = schema.struct({});

export type World = Infer<typeof world>;
export type Stick = Infer<typeof stick>;
export type Grab = Infer<typeof grab>;
export type Scored = { seat: number };

const anywhere = (rng: Rng): Vec2 => vec2.fromInts(rng.range(-20, 21), rng.range(-20, 21));

export const coins = defineGame({
  id: "coins/1",
  state: world,
  input: stick,
  command: grab,

  create: (setup, rng) => ({
    runners: setup.players.map(() => ({ position: vec2.ZERO, score: 0 })),
    coin: anywhere(rng),
  }),

  step(state, frame: Frame<Stick, Grab, Scored>, rng) {
    const pace = fixed.fromRatio(6, frame.tickRate);
    frame.inputs.forEach(({ x, y }, seat) => {
      // Any value may arrive from another machine, so the rules bound it.
      const heading = vec2.normalize(vec2.fromInts(x, y));
      state.runners[seat].position = vec2.add(state.runners[seat].position, vec2.mul(heading, pace));
    });
    for (const { seat } of frame.commands) {
      if (!vec2.isWithin(vec2.sub(state.runners[seat].position, state.coin), fixed.fromInt(3))) continue;
      state.runners[seat].score++;
      state.coin = anywhere(rng);
      frame.emit({ seat });
    }
  },

  outcome(state) {
    const winner = state.runners.findIndex((it) => it.score >= 20);
    return winner < 0 ? undefined : { winners: [winner] };
  },
});

// A player without a person.
export function chase(state: World, seat: number, rng: Rng, commands: Grab[]): Stick {
  const way = vec2.sub(state.coin, state.runners[seat].position);
  if (vec2.isWithin(way, fixed.fromInt(2)) && rng.chance(1, 5)) commands.push({});
  return { x: fixed.sign(fixed.round(way.x)), y: fixed.sign(fixed.round(way.y)) };
}

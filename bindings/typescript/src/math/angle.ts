import { type Fixed, ONE, div, fromBits as number } from "./fixed.js";
import { TURNS_PER_RADIAN, direction, sinCos } from "./trig.js";
import { clampTo, roundOff, squareRoot } from "./wide.js";

declare const brand: unique symbol;

/** An angle in 2³² steps to the turn, counterclockwise from +X. It wraps. */
export type Angle = number & { readonly [brand]: "Angle" };

const wrap = (bits: bigint): Angle => Number(BigInt.asUintN(32, bits)) as Angle;
// Negating twice makes the half turn positive.
const turnBetween = (a: Angle, b: Angle): bigint => -BigInt((a - b) | 0);

/** The angle `bits / 2³²` of a turn. */
export const fromBits = (bits: number): Angle => (bits >>> 0) as Angle;
/** The nearest angle to so many degrees. */
export const fromDegrees = (degrees: Fixed): Angle => wrap(roundOff(degrees / 180n, 1n));
/** The nearest angle to so many radians. */
export const fromRadians = (radians: Fixed): Angle => wrap(roundOff(radians * TURNS_PER_RADIAN, 62n));
/** Degrees, from 0 up to 360. */
export const toDegrees = (a: Angle): Fixed => number(BigInt(a) * 360n);
/** a + b. */
export const add = (a: Angle, b: Angle): Angle => fromBits(a + b);
/** a − b. */
export const sub = (a: Angle, b: Angle): Angle => fromBits(a - b);
/** The sine. */
export const sin = (a: Angle): Fixed => number(roundOff(sinCos(a)[0], 30n));
/** The cosine. */
export const cos = (a: Angle): Fixed => number(roundOff(sinCos(a)[1], 30n));
/** The tangent. */
export const tan = (a: Angle): Fixed => div(...(sinCos(a) as [Fixed, Fixed]));
/** The direction of the point (x, y); 0 for (0, 0). */
export const atan2 = (y: Fixed, x: Fixed): Angle => wrap(direction(y, x));
/** The angle from −90° to 90° with this sine. */
export function asin(sine: Fixed): Angle {
  const rise = clampTo(sine, 0n - ONE, ONE) << 30n;
  return wrap(direction(rise, squareRoot((1n << 124n) - rise * rise)));
}
/** The angle from 0° to 180° with this cosine. */
export const acos = (cosine: Fixed): Angle => fromBits(2 ** 30 - asin(cosine));
/** The angle `t` of the way from `a` to `b`, by the shorter turn. */
export const lerp = (a: Angle, b: Angle, t: Fixed): Angle => wrap(BigInt(a) + roundOff(turnBetween(a, b) * t, 32n));
/** Turns `a` toward `b` the shorter way, by `most` at most. */
export const turnToward = (a: Angle, b: Angle, most: Angle): Angle => wrap(BigInt(a) + clampTo(turnBetween(a, b), -BigInt(most), BigInt(most)));

import { type Angle, atan2, cos, sin } from "./angle.js";
import * as fixed from "./fixed.js";
import type { Fixed } from "./fixed.js";
import { dotProduct, narrow, saturate, squareRoot, sumOfSquares, unit } from "./wide.js";

/** A point or a direction on the ground plane. One never changes, so states may share it. */
export interface Vec2 {
  readonly x: Fixed;
  readonly y: Fixed;
}

const parts = (a: Vec2): Fixed[] => [a.x, a.y];

/** A vector with whole components. */
export const fromInts = (x: number, y: number): Vec2 => ({ x: fixed.fromInt(x), y: fixed.fromInt(y) });
/** The origin. */
export const ZERO: Vec2 = fromInts(0, 0);
/** The components as floats, for drawing. */
export const toNumbers = (a: Vec2): number[] => parts(a).map(fixed.toNumber);
/** a + b. */
export const add = (a: Vec2, b: Vec2): Vec2 => ({ x: fixed.add(a.x, b.x), y: fixed.add(a.y, b.y) });
/** a − b. */
export const sub = (a: Vec2, b: Vec2): Vec2 => ({ x: fixed.sub(a.x, b.x), y: fixed.sub(a.y, b.y) });
/** Each axis times `by`. */
export const mul = (a: Vec2, by: Fixed): Vec2 => ({ x: fixed.mul(a.x, by), y: fixed.mul(a.y, by) });
/** Each axis divided by `by`. */
export const div = (a: Vec2, by: Fixed): Vec2 => ({ x: fixed.div(a.x, by), y: fixed.div(a.y, by) });
/** The point `t` of the way from `a` to `b`. */
export const lerp = (a: Vec2, b: Vec2, t: Fixed): Vec2 => ({ x: fixed.lerp(a.x, b.x, t), y: fixed.lerp(a.y, b.y, t) });
/** The dot product, rounded once. */
export const dot = (a: Vec2, b: Vec2): Fixed => dotProduct(parts(a), parts(b));
/** The length, rounded down. */
export const length = (a: Vec2): Fixed => saturate(squareRoot(sumOfSquares(parts(a))));
/** Whether the length is at most `radius`, exactly. */
export const isWithin = (a: Vec2, radius: Fixed): boolean => radius >= 0n && sumOfSquares(parts(a)) <= radius * radius;
/** The same direction with length 1; zero for zero. */
export function normalize(a: Vec2): Vec2 {
  const [x, y] = unit(parts(a));
  return { x, y };
}
/** The vector, shortened to `most` if it is longer. */
export const clampLength = (a: Vec2, most: Fixed): Vec2 => (isWithin(a, most) ? a : mul(normalize(a), most < 0n ? fixed.ZERO : most));
/** The Z of the cross product: positive if `b` points to the left of `a`. */
export const cross = (a: Vec2, b: Vec2): Fixed => narrow(a.x * b.y - a.y * b.x);
/** The vector of length 1 that points that way. */
export const fromAngle = (angle: Angle): Vec2 => ({ x: cos(angle), y: sin(angle) });
/** Where it points; 0 for zero. */
export const toAngle = (a: Vec2): Angle => atan2(a.y, a.x);
/** The vector, turned counterclockwise. */
export function rotate(a: Vec2, by: Angle): Vec2 {
  const { x, y } = fromAngle(by);
  return { x: dot(a, { x, y: fixed.neg(y) }), y: dot(a, { x: y, y: x }) };
}

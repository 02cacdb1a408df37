import * as fixed from "./fixed.js";
import type { Fixed } from "./fixed.js";
import { dotProduct, narrow, saturate, squareRoot, sumOfSquares, unit } from "./wide.js";

/** A point or a direction in space, with Z up. One never changes, so states may share it. */
export interface Vec3 {
  readonly x: Fixed;
  readonly y: Fixed;
  readonly z: Fixed;
}

const parts = (a: Vec3): Fixed[] => [a.x, a.y, a.z];

/** A vector with whole components. */
export const fromInts = (x: number, y: number, z: number): Vec3 => ({ x: fixed.fromInt(x), y: fixed.fromInt(y), z: fixed.fromInt(z) });
/** The origin. */
export const ZERO: Vec3 = fromInts(0, 0, 0);
/** The components as floats, for drawing. */
export const toNumbers = (a: Vec3): number[] => parts(a).map(fixed.toNumber);
/** a + b. */
export const add = (a: Vec3, b: Vec3): Vec3 => ({ x: fixed.add(a.x, b.x), y: fixed.add(a.y, b.y), z: fixed.add(a.z, b.z) });
/** a − b. */
export const sub = (a: Vec3, b: Vec3): Vec3 => ({ x: fixed.sub(a.x, b.x), y: fixed.sub(a.y, b.y), z: fixed.sub(a.z, b.z) });
/** Each axis times `by`. */
export const mul = (a: Vec3, by: Fixed): Vec3 => ({ x: fixed.mul(a.x, by), y: fixed.mul(a.y, by), z: fixed.mul(a.z, by) });
/** Each axis divided by `by`. */
export const div = (a: Vec3, by: Fixed): Vec3 => ({ x: fixed.div(a.x, by), y: fixed.div(a.y, by), z: fixed.div(a.z, by) });
/** The point `t` of the way from `a` to `b`. */
export const lerp = (a: Vec3, b: Vec3, t: Fixed): Vec3 => ({ x: fixed.lerp(a.x, b.x, t), y: fixed.lerp(a.y, b.y, t), z: fixed.lerp(a.z, b.z, t) });
/** The dot product, rounded once. */
export const dot = (a: Vec3, b: Vec3): Fixed => dotProduct(parts(a), parts(b));
/** The length, rounded down. */
export const length = (a: Vec3): Fixed => saturate(squareRoot(sumOfSquares(parts(a))));
/** Whether the length is at most `radius`, exactly. */
export const isWithin = (a: Vec3, radius: Fixed): boolean => radius >= 0n && sumOfSquares(parts(a)) <= radius * radius;
/** The same direction with length 1; zero for zero. */
export function normalize(a: Vec3): Vec3 {
  const [x, y, z] = unit(parts(a));
  return { x, y, z };
}
/** The vector, shortened to `most` if it is longer. */
export const clampLength = (a: Vec3, most: Fixed): Vec3 => (isWithin(a, most) ? a : mul(normalize(a), most < 0n ? fixed.ZERO : most));
/** The cross product. */
export const cross = (a: Vec3, b: Vec3): Vec3 => ({
  x: narrow(a.y * b.z - a.z * b.y),
  y: narrow(a.z * b.x - a.x * b.z),
  z: narrow(a.x * b.y - a.y * b.x),
});

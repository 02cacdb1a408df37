import { clampTo, magnitude, narrow, roundOff, saturate, squareRoot } from "./wide.js";

declare const brand: unique symbol;

/**
 * A number from −2³¹ to just under 2³¹, times 2³². Compare these with the usual operators. For arithmetic
 * use the functions of `fixed`, which saturate and round toward zero.
 */
export type Fixed = bigint & { readonly [brand]: "Fixed" };

/** The number `bits / 2³²`. */
export const fromBits = (bits: bigint): Fixed => saturate(bits);
/** A whole number, exactly. It throws for any other. */
export const fromInt = (value: number): Fixed => saturate(BigInt(value) << 32n);
/** A quotient of whole numbers. */
export const fromRatio = (numerator: number, denominator: number): Fixed => div(fromInt(numerator), fromInt(denominator));

/** 0. */
export const ZERO: Fixed = fromInt(0);
/** 1. */
export const ONE: Fixed = fromInt(1);
/** The smallest value. */
export const MIN: Fixed = saturate(-(1n << 63n));
/** The largest value. */
export const MAX: Fixed = saturate(1n << 63n);

/** The floor, as an integer. */
export const toInt = (a: Fixed): number => Number(a >> 32n);
/** The nearest float, for drawing. */
export const toNumber = (a: Fixed): number => Number(a) / 2 ** 32;
/** −1, 0 or 1. */
export const sign = (a: Fixed): number => Math.sign(Number(a));
/** a + b. */
export const add = (a: Fixed, b: Fixed): Fixed => saturate(a + b);
/** a − b. */
export const sub = (a: Fixed, b: Fixed): Fixed => saturate(a - b);
/** −a. */
export const neg = (a: Fixed): Fixed => sub(ZERO, a);
/** a × b. */
export const mul = (a: Fixed, b: Fixed): Fixed => narrow(a * b);
/** a / b. Dividing by 0 saturates, and 0 / 0 is 0. */
export function div(a: Fixed, b: Fixed): Fixed {
  return saturate(b === 0n ? a << 64n : (a << 32n) / b);
}
/** The magnitude. */
export const abs = (a: Fixed): Fixed => saturate(magnitude(a));
/** The largest whole number that is not above it. */
export const floor = (a: Fixed): Fixed => saturate((a >> 32n) << 32n);
/** The smallest whole number that is not below it. */
export const ceil = (a: Fixed): Fixed => saturate(((a + ONE - 1n) >> 32n) << 32n);
/** The nearest whole number, halves away from zero. */
export const round = (a: Fixed): Fixed => saturate(roundOff(a, 32n) << 32n);
/** The square root, rounded down; 0 for a negative number. */
export const sqrt = (a: Fixed): Fixed => saturate(a < 0n ? 0n : squareRoot(a << 32n));
/** The number within the bounds; `high` if they are crossed. */
export const clamp = (a: Fixed, low: Fixed, high: Fixed): Fixed => clampTo(a, low, high) as Fixed;
/** The point `t` of the way from `a` to `b`. */
export const lerp = (a: Fixed, b: Fixed, t: Fixed): Fixed => saturate(a + ((b - a) * t) / ONE);

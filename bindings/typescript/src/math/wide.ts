// Exact intermediates, so that a formula rounds and saturates once, at its end.
import type { Fixed } from "./fixed.js";

export function clampTo(value: bigint, low: bigint, high: bigint): bigint {
  const raised = value < low ? low : value;
  return raised > high ? high : raised;
}

export const magnitude = (value: bigint): bigint => (value < 0n ? -value : value);

export const saturate = (bits: bigint): Fixed => clampTo(bits, -(1n << 63n), (1n << 63n) - 1n) as Fixed;

/** Brings a product back to a number, toward zero. */
export const narrow = (product: bigint): Fixed => saturate(product / (1n << 32n));

/** Drops low bits, rounding to the nearest and halves away from zero. */
export const roundOff = (value: bigint, bits: bigint): bigint => (value + (1n << (bits - 1n)) - BigInt(value < 0n)) >> bits;

/** Rounded down. A float only gives the guess, from which Newton's method ends at the exact root. */
export function squareRoot(value: bigint): bigint {
  if (value === 0n) return 0n;
  let root = BigInt(Math.ceil(Math.sqrt(Number(value)) * (1 + 2 ** -40)));
  while (root * root > value) root = (root + value / root) >> 1n;
  return root;
}

export const sumOfSquares = (parts: bigint[]): bigint => parts.reduce((sum, it) => sum + it * it, 0n);

/** The sum of the products, which saturates at 128 bits as the engine's does. */
export const dotProduct = (a: bigint[], b: bigint[]): Fixed =>
  narrow(a.reduce((sum, it, axis) => clampTo(sum + it * b[axis], -(1n << 127n), (1n << 127n) - 1n), 0n));

/** The direction with length 1, or zero. */
export function unit(parts: bigint[]): Fixed[] {
  const magnitudes = parts.reduce((all, it) => all | magnitude(it), 0n);
  if (magnitudes === 0n) return parts as Fixed[];
  // An integer square root is coarse for a short vector, so lengthen it first.
  const shift = BigInt(Math.max(62 - magnitudes.toString(2).length, 0));
  const long = parts.map((it) => it << shift);
  const reciprocal = (1n << 126n) / squareRoot(sumOfSquares(long));
  return long.map((it) => roundOff(it * reciprocal, 94n) as Fixed);
}

import type { Fixed } from "./fixed.js";

/** A seeded generator (PCG32) that every client draws from alike. It is not for secrets. */
export class Rng {
  /** @internal */
  state: bigint;
  /** @internal */
  increment: bigint;

  /** Each `stream` gives a seed another sequence. */
  constructor(seed: bigint, stream = 0n) {
    this.increment = BigInt.asUintN(64, (stream << 1n) | 1n);
    this.state = BigInt.asUintN(64, seed + this.increment);
    this.next();
  }

  /** The next 32 random bits, which are also a random angle's. */
  next(): number {
    const old = this.state;
    this.state = BigInt.asUintN(64, old * 6_364_136_223_846_793_005n + this.increment);
    const [mixed, turn] = [Number(BigInt.asUintN(32, ((old >> 18n) ^ old) >> 27n)), Number(old >> 59n)];
    return ((mixed >>> turn) | (mixed << -turn)) >>> 0;
  }

  /** A whole number from 0 up to but not including `bound`. */
  below(bound: number): number {
    return this.range(0, bound);
  }

  /** A whole number from `start` up to but not including `end`. */
  range(start: number, end: number): number {
    return Number(this.#between(BigInt(start), BigInt(end)));
  }

  /** The same for any numbers. */
  fixed(start: Fixed, end: Fixed): Fixed {
    return this.#between(start, end) as Fixed;
  }

  /** True `times` times in `outOf`. */
  chance(times: number, outOf: number): boolean {
    return this.below(outOf) < times;
  }

  /** Puts the items in a random order. */
  shuffle<T>(items: T[]): void {
    for (let last = items.length - 1; last > 0; last--) {
      const other = this.below(last + 1);
      [items[last], items[other]] = [items[other], items[last]];
    }
  }

  #between(start: bigint, end: bigint): bigint {
    const bits = (BigInt(this.next()) << 32n) | BigInt(this.next());
    return start + ((bits * (end > start ? end - start : 0n)) >> 64n);
  }
}

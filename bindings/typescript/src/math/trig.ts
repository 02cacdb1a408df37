// Sine, cosine and arctangent with 62 fractional bits, by the same series as the engine's.
import { magnitude, roundOff } from "./wide.js";

export const TURNS_PER_RADIAN = 0x0a2f_9836_e4e4_4152n;
const RADIANS_PER_QUARTER = 0x6487_ed51_10b4_611an;
const RADIANS_PER_STEP = 0x0006_487e_d511n;
// The table has an entry every 2²² steps.
const STEPS = 2 ** 22;
const QUARTER = 256;

const reciprocals = (...divisors: number[]): bigint[] => divisors.map((it) => (1n << 62n) / BigInt(it));
const multiply = (a: bigint, b: bigint): bigint => (a * b) >> 62n;
const partOf = (value: bigint, fraction: bigint): bigint => (value * fraction) >> 64n;
const evenSeries = (terms: bigint[], x: bigint): bigint => terms.reduceRight((sum, it) => it + multiply(sum, multiply(x, x)), 0n);

const SINE = reciprocals(1, -6, 120, -5_040, 362_880, -39_916_800);
const COSINE = reciprocals(1, -2, 24, -720, 40_320, -3_628_800, 479_001_600);
const ARCTANGENT = reciprocals(1, -3, 5, -7, 9, -11, 13, -15, 17, -19, 21, -23);

// From 0° to 270°, which holds the cosines up to 180° as well.
const SINES = new BigInt64Array(3 * QUARTER + 1);
for (let entry = 0; entry <= QUARTER / 2; entry++) {
  const radians = (RADIANS_PER_QUARTER / BigInt(QUARTER)) * BigInt(entry);
  const [sin, cos] = [multiply(evenSeries(SINE, radians), radians), evenSeries(COSINE, radians)];
  [SINES[entry], SINES[QUARTER - entry]] = [sin, cos];
  [SINES[2 * QUARTER - entry], SINES[QUARTER + entry]] = [sin, cos];
  [SINES[2 * QUARTER + entry], SINES[3 * QUARTER - entry]] = [-sin, -cos];
}

export function sinCos(angle: number): [bigint, bigint] {
  const size = Math.abs(angle | 0);
  const entry = Math.floor(size / STEPS + 0.5);
  const [sin, cos] = [SINES[entry], SINES[entry + QUARTER]];
  const rest = BigInt(size - entry * STEPS) * RADIANS_PER_STEP;
  const halfSquare = partOf(rest, rest / 2n);
  const sinRest = rest - partOf(halfSquare, rest / 3n);
  return [
    (sin - partOf(sin, halfSquare) + partOf(cos, sinRest)) * BigInt(Math.sign(angle | 0)),
    cos - partOf(cos, halfSquare) - partOf(sin, sinRest),
  ];
}

function ofGentleSlope(rise: bigint, run: bigint): bigint {
  const slope = (rise << 62n) / run;
  return roundOff(multiply(multiply(evenSeries(ARCTANGENT, slope), slope), TURNS_PER_RADIAN), 30n);
}

function inFirstOctant(rise: bigint, run: bigint): bigint {
  if (rise === 0n) return 0n;
  return rise * 12n > run * 5n ? (1n << 29n) - ofGentleSlope(run - rise, run + rise) : ofGentleSlope(rise, run);
}

export function direction(y: bigint, x: bigint): bigint {
  const [rise, run] = [magnitude(y), magnitude(x)];
  const acute = rise > run ? (1n << 30n) - inFirstOctant(run, rise) : inFirstOctant(rise, run);
  const upper = x < 0n ? (1n << 31n) - acute : acute;
  return y < 0n ? -upper : upper;
}

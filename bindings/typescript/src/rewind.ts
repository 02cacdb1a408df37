import type { Reader } from "./encoding.js";
import * as engine from "./generated/engine.js";
import type { Angle } from "./math/angle.js";
import { type Fixed, MAX } from "./math/fixed.js";
import type { Vec3 } from "./math/vec3.js";

/** More than the largest history takes, so that reading one does not copy the rest of a large state. */
const MAX_HISTORY_BYTES = 1 << 19;

/** A rotation in space: W, X, Y and Z of a unit quaternion, with 30 fractional bits. */
export type Rotation = readonly number[];

/** Where a hit box is, and how it is turned. */
export interface Pose {
  center: Vec3;
  rotation?: Rotation;
}

const bits = (...vectors: Vec3[]): BigInt64Array => BigInt64Array.from(vectors.flatMap((it) => [it.x, it.y, it.z]));
const vector = ([x, y, z]: Iterable<bigint>): Vec3 => ({ x, y, z }) as Vec3;

/** Making and using rotations. */
export const rotation = {
  /** A turn about the vertical axis, which takes +X to the direction `yaw`. */
  fromYaw: (yaw: Angle): Rotation => [...engine.rotation_from_yaw(yaw)],
  /** A right-handed turn about an axis of any length. */
  fromAxisAngle: (axis: Vec3, turn: Angle): Rotation => [...engine.rotation_from_axis_angle(bits(axis), turn)],
  /** The rotation that applies `b` and then `a`. */
  mul: (a: Rotation, b: Rotation): Rotation => [...engine.rotation_mul(Int32Array.from(a), Int32Array.from(b))],
  /** A vector, rotated. */
  rotate: (by: Rotation, it: Vec3): Vec3 => vector(engine.rotation_rotate(Int32Array.from(by), bits(it))),
};

/** Where one target's hit boxes were in each recent frame. Keep it in the state, as a `schema.history`. */
export class History {
  /** @internal It is freed with its state, or else when it is collected. */
  readonly inner: engine.History;

  private constructor(inner: unknown) {
    this.inner = inner as engine.History;
  }

  /** An empty history of up to 1,024 frames, for 1 to 8 boxes of these half sizes. */
  static create(halfExtents: Vec3[], frames = 64): History {
    return new History(engine.History.create(bits(...halfExtents), frames));
  }

  /** Records one pose for each box. Record frame 0 in `create`, and `frame.number + 1` at the end of `step`. */
  record(frame: number, poses: Pose[]): void {
    const rotations = Int32Array.from(poses.flatMap((it) => it.rotation ?? [0, 0, 0, 0]));
    this.inner.record(frame, bits(...poses.map((it) => it.center)), rotations);
  }

  /** Says that the target jumps to the poses that are recorded next. */
  teleport(): void {
    this.inner.teleport();
  }

  /** Ends the target's life: it can no longer be hit at any time so far. */
  clear(): void {
    this.inner.clear();
  }

  /** @internal */
  copy(): History {
    return new History(this.inner.copy());
  }

  /** @internal */
  encode(): Uint8Array {
    return this.inner.encode();
  }

  /** @internal */
  static read(reader: Reader): History {
    const history = new History(engine.History.decode(reader.rest.subarray(0, MAX_HISTORY_BYTES)));
    reader.raw(history.encode().length);
    return history;
  }
}

/** A ray to judge against the targets as its shooter saw them. */
export interface Shot {
  origin: Vec3;
  /** It may have any length. */
  direction: Vec3;
  /** The shooter's `sight.others`. */
  time: number;
  /** The frame's number. */
  now: number;
  /** A weapon's range, or the distance to a wall. */
  maxDistance?: Fixed;
  /** The most frames to rewind by. */
  maxRewind?: number;
}

/** The verdict on a shot. `target` is a place in the list of targets. */
export type Trace =
  | { verdict: "hit"; target: number; box: number; distance: Fixed; point: Vec3 }
  | { verdict: "nothingInPath" | "future" | "tooOld" };

/** Finds the nearest box in a shot's path. A target that is null is left out: use that for the shooter. */
export function trace({ origin, direction, time, now, maxDistance = MAX, maxRewind = 2 ** 32 - 1 }: Shot, targets: (History | null)[]): Trace {
  const shot = engine.Shot.create(bits(origin), bits(direction), time * 256, now, maxDistance, maxRewind);
  targets.forEach((it, index) => it && shot.add_target(it.inner, index));
  const [target, box, distance, ...point] = shot.finish();
  return box === undefined ? { verdict: target } : { verdict: "hit", target, box, distance, point: vector(point) };
}

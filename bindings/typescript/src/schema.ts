import { type Reader, Writer } from "./encoding.js";
import { type Angle, toDegrees } from "./math/angle.js";
import { type Fixed, toNumber } from "./math/fixed.js";
import { Rng } from "./math/rng.js";
import type { Vec2 } from "./math/vec2.js";
import type { Vec3 } from "./math/vec3.js";
import { History } from "./rewind.js";

/** How values of one type are saved, copied and shown. The bytes are those of the same type in Rust. */
export interface Schema<T> {
  /** It throws for a value that is not of the type, such as a fraction for an integer. */
  write(writer: Writer, value: T): void;
  /** It throws for bytes that are not a value. */
  read(reader: Reader): T;
  /** A copy that shares nothing that can change. */
  copy(value: T): T;
  /** For a desync's report: a string, or arrays and objects of those. */
  describe(value: T): unknown;
  /** As an input, that of a player who is not live. */
  zero(): T;
  /** For a value that holds WebAssembly memory, which no collection can free during a long call. */
  free?(value: T): void;
}

/** The type that a schema stands for. */
export type Infer<S> = S extends Schema<infer T> ? T : never;

type Schemas = Record<string, Schema<unknown>>;

const same = <T>(value: T): T => value;

function refuse(value: unknown, what: string): never {
  throw new TypeError(`${typeof value === "string" ? JSON.stringify(value) : String(value)} is not ${what}`);
}

function big(bits: number, isSigned: boolean): Schema<bigint> {
  return {
    write(writer, value) {
      const fits = typeof value === "bigint" && value === (isSigned ? BigInt.asIntN(bits, value) : BigInt.asUintN(bits, value));
      if (!fits) refuse(value, `${isSigned ? "an i" : "a u"}${bits}`);
      if (bits === 8) writer.byte(Number(value));
      else writer.unsigned(isSigned ? (value << 1n) ^ (value >> 63n) : value);
    },
    read(reader) {
      if (bits === 8) return BigInt(isSigned ? (reader.byte() << 24) >> 24 : reader.byte());
      const value = reader.unsigned(bits);
      return isSigned ? (value >> 1n) ^ -(value & 1n) : value;
    },
    copy: same,
    describe: String,
    zero: () => 0n,
  };
}

function integer(bits: number, isSigned: boolean): Schema<number> {
  const wide = big(bits, isSigned);
  return {
    write: (writer, value) => wide.write(writer, Number.isInteger(value) ? BigInt(value) : refuse(value, "a whole number")),
    read: (reader) => Number(wide.read(reader)),
    copy: same,
    describe: String,
    zero: () => 0,
  };
}

/** An integer from 0 to 255. */
export const u8: Schema<number> = integer(8, false);
/** An integer from −128 to 127. */
export const i8: Schema<number> = integer(8, true);
/** An integer of 16 bits with no sign. */
export const u16: Schema<number> = integer(16, false);
/** An integer of 16 bits. */
export const i16: Schema<number> = integer(16, true);
/** An integer of 32 bits with no sign. */
export const u32: Schema<number> = integer(32, false);
/** An integer of 32 bits. */
export const i32: Schema<number> = integer(32, true);
/** A bigint of 64 bits with no sign. */
export const u64: Schema<bigint> = big(64, false);
/** A bigint of 64 bits. */
export const i64: Schema<bigint> = big(64, true);
/** A fixed-point number. */
export const fixed: Schema<Fixed> = { ...(i64 as Schema<Fixed>), describe: (it) => String(toNumber(it)) };
/** An angle. */
export const angle: Schema<Angle> = { ...(u32 as Schema<Angle>), describe: (it) => `${toNumber(toDegrees(it))}°` };
/** A vector in the plane. */
export const vec2: Schema<Vec2> = { ...struct({ x: fixed, y: fixed }), copy: same };
/** A vector in space. */
export const vec3: Schema<Vec3> = { ...struct({ x: fixed, y: fixed, z: fixed }), copy: same };

/** True or false. */
export const bool: Schema<boolean> = {
  write: (writer, value) => writer.byte(typeof value === "boolean" ? Number(value) : refuse(value, "true or false")),
  read(reader) {
    const byte = reader.byte();
    return byte > 1 ? refuse(byte, "true or false") : byte === 1;
  },
  copy: same,
  describe: String,
  zero: () => false,
};

/** Bytes of any length. */
export const bytes: Schema<Uint8Array> = {
  write(writer, value) {
    writer.unsigned(BigInt(value.length));
    writer.raw(value);
  },
  read: (reader) => reader.raw(reader.length()).slice(),
  copy: (value) => Uint8Array.from(value),
  describe: (value) => Array.from(value, String),
  zero: () => new Uint8Array(),
};

/** Text. */
export const string: Schema<string> = {
  write: (writer, value) => bytes.write(writer, new TextEncoder().encode(typeof value === "string" ? value : refuse(value, "a string"))),
  read: (reader) => new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes.read(reader)),
  copy: same,
  describe: (value) => JSON.stringify(value),
  zero: () => "",
};

const generator = struct({ state: u64, increment: u64 });
const toRng = ({ state, increment }: Infer<typeof generator>): Rng => Object.assign(new Rng(0n), { state, increment });

/** A generator of the game's own. */
export const rng: Schema<Rng> = { ...generator, read: (reader) => toRng(generator.read(reader)), copy: toRng, zero: () => toRng(generator.zero()) };

/** A target's history, for hit rewind. It can only be in a state. */
export const history: Schema<History> = {
  write: (writer, value) => writer.raw(value.encode()),
  read: (reader) => History.read(reader),
  copy: (value) => value.copy(),
  describe: (value) => bytes.describe(value.encode()),
  zero: () => refuse("a history", "possible in an input"),
  free: (value) => value.inner.free(),
};

/** An object with these fields, which are saved in this order. */
export function struct<F extends Schemas>(fields: F): Schema<{ [K in keyof F]: Infer<F[K]> }> {
  type Value = { [K in keyof F]: Infer<F[K]> };
  const all = Object.entries(fields);
  function build(make: (field: Schema<unknown>, name: string) => unknown): Value {
    const value: Record<string, unknown> = {};
    for (const [name, field] of all) value[name] = make(field, name);
    return value as Value;
  }
  return {
    write(writer, value) {
      for (const [name, field] of all) {
        try {
          field.write(writer, value[name]);
        } catch (cause) {
          throw new TypeError(`${name}: ${cause instanceof Error ? cause.message : String(cause)}`, { cause });
        }
      }
    },
    read: (reader) => build((field) => field.read(reader)),
    copy: (value) => build((field, name) => field.copy(value[name])),
    describe: (value) => build((field, name) => field.describe(value[name])),
    zero: () => build((field) => field.zero()),
    free: all.some(([, it]) => it.free) ? (value) => all.forEach(([name, field]) => field.free?.(value[name])) : undefined,
  };
}

/** An array of any length, as a Rust Vec; or of a fixed `length`, as a Rust array. */
export function array<T>(item: Schema<T>, length?: number): Schema<T[]> {
  if (length === undefined && !item.free) {
    const writer = new Writer();
    item.write(writer, item.zero());
    if (writer.finish().length === 0) throw new TypeError("the items of an array must take at least a byte");
  }
  return {
    write(writer, items) {
      if (length === undefined) writer.unsigned(BigInt(items.length));
      else if (items.length !== length) refuse(`${items.length} items`, String(length));
      for (const it of items) item.write(writer, it);
    },
    read: (reader) => Array.from({ length: length ?? reader.length() }, () => item.read(reader)),
    copy: (items) => items.map((it) => item.copy(it)),
    describe: (items) => items.map((it) => item.describe(it)),
    zero: () => Array.from({ length: length ?? 0 }, () => item.zero()),
    free: item.free && ((items) => items.forEach((it) => item.free?.(it))),
  };
}

/** A value or null, as a Rust Option. */
export function nullable<T>(some: Schema<T>): Schema<T | null> {
  return {
    write(writer, value) {
      bool.write(writer, value !== null);
      if (value !== null) some.write(writer, value);
    },
    read: (reader) => (bool.read(reader) ? some.read(reader) : null),
    copy: (value) => (value === null ? null : some.copy(value)),
    describe: (value) => (value === null ? "null" : some.describe(value)),
    zero: () => null,
    free: some.free && ((value) => value !== null && some.free?.(value)),
  };
}

/** One of several structs, whose name is in the field `kind`, as a Rust enum. */
export function union<V extends Record<string, Schema<object>>>(variants: V): Schema<{ [K in keyof V]: { kind: K } & Infer<V[K]> }[keyof V]> {
  type Value = { [K in keyof V]: { kind: K } & Infer<V[K]> }[keyof V];
  const kinds = Object.keys(variants);
  const known = (kind: unknown): string => kinds.find((it) => it === kind) ?? refuse(kind, `one of ${kinds.join(", ")}`);
  const build = (kind: unknown, make: (variant: Schema<object>) => unknown): Value =>
    ({ kind, ...(make(variants[known(kind)]) as object) }) as Value;
  return {
    write(writer, value) {
      u32.write(writer, kinds.indexOf(known(value.kind)));
      variants[value.kind].write(writer, value);
    },
    read: (reader) => build(kinds[u32.read(reader)], (it) => it.read(reader)),
    copy: (value) => build(value.kind, (it) => it.copy(value)),
    describe: (value) => build(value.kind, (it) => it.describe(value)),
    zero: () => build(kinds[0], (it) => it.zero()),
    free: kinds.some((it) => variants[it].free) ? (value) => variants[value.kind].free?.(value) : undefined,
  };
}

// The bytes of a Rust game: an integer below 251 is one byte, and a larger one a marker and 2, 4 or 8 more.
const FIRST_MARKER = 251;

/** Collects a value's bytes. */
export class Writer {
  #bytes = new Uint8Array(64);
  #length = 0;

  /** One byte. */
  byte(value: number): void {
    this.#reserve(1);
    this.#bytes[this.#length++] = value;
  }

  /** Bytes as they are, with no length. */
  raw(bytes: Uint8Array): void {
    this.#reserve(bytes.length);
    this.#bytes.set(bytes, this.#length);
    this.#length += bytes.length;
  }

  /** An integer from 0 to below 2⁶⁴, in as few bytes as it needs. */
  unsigned(value: bigint): void {
    if (value < FIRST_MARKER) return this.byte(Number(value));
    const marker = Number(value >= 1n << 16n) + Number(value >= 1n << 32n);
    this.byte(FIRST_MARKER + marker);
    for (let left = 2 << marker; left > 0; left--, value >>= 8n) this.byte(Number(value & 255n));
  }

  /** What has been written. */
  finish(): Uint8Array {
    return this.#bytes.subarray(0, this.#length);
  }

  #reserve(more: number): void {
    if (this.#length + more <= this.#bytes.length) return;
    const larger = new Uint8Array(2 * (this.#length + more));
    larger.set(this.#bytes);
    this.#bytes = larger;
  }
}

/** Reads what a {@link Writer} wrote. It throws for any other bytes. */
export class Reader {
  #rest: Uint8Array;

  /** Begins at the first of these bytes. */
  constructor(bytes: Uint8Array) {
    this.#rest = bytes;
  }

  /** The bytes that are not yet read. */
  get rest(): Uint8Array {
    return this.#rest;
  }

  /** One byte. */
  byte(): number {
    return this.raw(1)[0];
  }

  /** So many bytes, which are not copied. */
  raw(count: number): Uint8Array {
    if (count > this.#rest.length) throw new RangeError("the bytes end too soon");
    const bytes = this.#rest.subarray(0, count);
    this.#rest = this.#rest.subarray(count);
    return bytes;
  }

  /** An integer of up to so many bits. */
  unsigned(bits: number): bigint {
    const first = this.byte();
    if (first < FIRST_MARKER) return BigInt(first);
    const size = 2 << (first - FIRST_MARKER);
    if (8 * size > bits) throw new RangeError(`a number is longer than ${bits} bits`);
    return this.raw(size).reduceRight((value, byte) => (value << 8n) | BigInt(byte), 0n);
  }

  /** A list's length. Each item must take a byte, so that a few bytes cannot ask for endless work. */
  length(): number {
    const count = this.unsigned(64);
    if (count > this.#rest.length) throw new RangeError("a list is longer than its bytes");
    return Number(count);
  }
}

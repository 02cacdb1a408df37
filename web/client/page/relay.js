// Where the page plays, and whether that can be reached.

/** A socket that is neither open nor refused by then counts as out of reach. */
const PROBE_MS = 2500;

export class Relay {
  /** @param {URLSearchParams} options of the page's address */
  constructor(options) {
    const seats = Number(document.body.dataset.seats);
    const own = seats ? new URL("ws", location.href.replace(/^http/, "ws")).href : "";
    /** Empty for a local match. */
    this.url = options.get("relay")?.trim() ?? own;
    this.room = options.get("room") ?? "arena";
    /** Whether it is the room that `framelock-web` serves with the page. */
    this.isOwn = own !== "" && this.url === own && this.room === "arena";
    this.seats = this.isOwn ? seats : undefined;
  }

  /** Why no browser could use the address, and what to do; nothing if one could. */
  get fault() {
    const cause = `${this.url} cannot be reached.`;
    if (!this.url) return undefined;
    if (!/^wss?:\/\//.test(this.url)) return [cause, "A relay's address must begin with wss:// or ws://, as in wss://relay.example/ws."];
    if (!URL.canParse(this.url) || this.url.includes("#")) return [cause, "That is not a valid address."];
    const isMixed = location.protocol === "https:" && !/^(wss:|ws:\/\/(localhost|127\.0\.0\.1)[:/])/.test(this.url);
    return isMixed ? [cause, "A page that came over HTTPS needs an address that begins with wss://."] : undefined;
  }

  /** The client would try in silence for half a minute, so the page finds out for itself. @returns {Promise<boolean>} */
  isReachable() {
    if (!this.url) return Promise.resolve(true);
    const socket = new WebSocket(this.url);
    return new Promise((resolve) => {
      socket.onopen = () => resolve(true);
      socket.onerror = () => resolve(false);
      setTimeout(resolve, PROBE_MS, false);
    }).finally(() => socket.close());
  }

  /** Those in use in the room, as far as the page can know. @returns {Promise<string[]>} */
  async names() {
    return this.isOwn ? (await fetch("names")).json() : [];
  }
}

// Where the page plays, and whether that can be reached.

/** A socket that is neither open nor refused is told of after the first time, and given up after the second. */
const [SLOW_MS, PROBE_MS] = [2000, 15000];

/** `URL.canParse` is too new for many phones. @param {string} url */
function isValid(url) {
  try {
    return new URL(url).hash === "";
  } catch {
    return false;
  }
}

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
    if (!isValid(this.url)) return [cause, "That is not a valid address."];
    const isMixed = location.protocol === "https:" && !/^(wss:|ws:\/\/(localhost|127\.0\.0\.1)[:/])/.test(this.url);
    return isMixed ? [cause, "A page that came over HTTPS needs an address that begins with wss://."] : undefined;
  }

  /**
   * The client would try in silence for half a minute, so the page finds out for itself.
   * @param {() => void} onSlow
   * @returns {Promise<boolean>}
   */
  isReachable(onSlow) {
    if (!this.url) return Promise.resolve(true);
    const [socket, slow] = [new WebSocket(this.url), setTimeout(onSlow, SLOW_MS)];
    return new Promise((resolve) => {
      socket.onopen = () => resolve(true);
      socket.onerror = () => resolve(false);
      setTimeout(resolve, PROBE_MS, false);
    }).finally(() => {
      clearTimeout(slow);
      socket.close();
    });
  }

  /** Those in use in the room, as far as the page can know. @returns {Promise<string[]>} */
  async names() {
    return this.isOwn ? (await fetch("names")).json() : [];
  }
}

// Who this tab plays as. It keeps its name and its ticket, so a reload takes the seat back.

const MAX_NAME_BYTES = 64;
/** Numbered names that a second tab tries, before it takes a guest's. */
const MAX_VARIANTS = 40;

const guestName = () => `guest-${crypto.getRandomValues(new Uint16Array(1))}`;

export class Identity {
  /** Whether this tab began as a copy of one that is open, and so must not take that one's seat. */
  #isCopy = sessionStorage.getItem("is open") !== null;
  #options;

  /** @param {URLSearchParams} options of the page's address */
  constructor(options) {
    this.#options = options;
    this.token = options.get("token") ?? undefined;
    // A tab that is opened from this one gets a copy of its storage. A reload finds the mark gone.
    sessionStorage.setItem("is open", "");
    addEventListener("pagehide", () => sessionStorage.removeItem("is open"));
    const kept = sessionStorage.getItem("name");
    this.name = (options.get("name") ?? kept ?? guestName()).trim();
    this.#isCopy &&= this.name === kept;
    if (this.#isCopy) this.release();
  }

  /** The ticket if there is one, and else the token. */
  get secret() {
    return this.token && (sessionStorage.getItem(this.token) ?? this.token);
  }

  /** A ticket is for one match, so after that the token is used again. @param {string | undefined} ticket */
  keepTicket(ticket) {
    if (this.token && ticket) sessionStorage.setItem(this.token, ticket);
    else if (this.token) sessionStorage.removeItem(this.token);
  }

  /**
   * Why this tab cannot have a name, if it cannot.
   * @param {string} name
   * @param {string[]} taken
   */
  faultOf(name, taken) {
    if (!/[^\s\p{Default_Ignorable_Code_Point}\u2800]/u.test(name)) return "A name cannot be blank.";
    if (/\p{Cc}/u.test(name)) return "A name cannot hold a control character.";
    if (new TextEncoder().encode(name).length > MAX_NAME_BYTES) return `That name is too long: the limit is ${MAX_NAME_BYTES} bytes.`;
    if (taken.includes(name) && name !== sessionStorage.getItem("name")) return `The name \u2068${name}\u2069 is taken.`;
    return undefined;
  }

  /** The name stays, but someone else may have it by now, so it is checked like a new one. */
  release() {
    sessionStorage.removeItem("name");
  }

  /** Settles on the name to join with, or says why it cannot. @param {string[]} taken */
  claim(taken) {
    if (this.token) return undefined;
    if (this.#isCopy) {
      const variants = Array.from({ length: MAX_VARIANTS }, (_, index) => `${this.name} ${index + 2}`);
      // Where the names in use are not known, a third tab could pick the second one's.
      this.rename((taken.length > 0 && variants.find((it) => !this.faultOf(it, taken))) || undefined);
    }
    const fault = this.faultOf(this.name, taken);
    if (!fault) sessionStorage.setItem("name", this.name);
    return fault;
  }

  rename(name = guestName()) {
    [this.name, this.#isCopy] = [name, false];
    // Or a reload would go back to the one in the address.
    if (!this.#options.has("name")) return;
    this.#options.delete("name");
    history.replaceState(null, "", `#${this.#options}`);
  }
}

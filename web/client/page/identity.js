// Who this tab plays as. It keeps its name and its ticket, so a reload takes the seat back.

const MAX_NAME_BYTES = 64;
/** How long a tab that may be a copy waits for its original to answer, and then for other tabs. */
const [ORIGINAL_MS, OTHERS_MS] = [2000, 150];

const guestName = () => `guest-${crypto.getRandomValues(new Uint16Array(1))}`;

export class Identity {
  #tabs = new BroadcastChannel("names");
  #options;

  /** @param {URLSearchParams} options of the page's address */
  constructor(options) {
    this.#options = options;
    this.token = options.get("token") ?? undefined;
    this.name = (options.get("name") ?? sessionStorage.getItem("name") ?? guestName()).trim();
  }

  /** A tab that is opened from another begins with a copy of its storage, and must not take its seat. Call it first. */
  async becomeDistinct() {
    // A reload finds the mark gone. A copy has it, and so has a tab that the browser has killed and restored.
    const mayBeCopy = sessionStorage.getItem("is open") !== null;
    sessionStorage.setItem("is open", "");
    addEventListener("pagehide", () => sessionStorage.removeItem("is open"));
    const others = mayBeCopy ? await this.#askOtherTabs() : [];
    this.#tabs.onmessage = ({ data }) => data === null && this.#tabs.postMessage(this.name);
    if (!others.includes(this.name)) return;
    this.loseSeat();
    const variants = others.map((_, index) => `${this.name.replace(/ \d$/, "")} ${index + 2}`);
    this.rename(variants.find((it) => !this.faultOf(it, others)));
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
    if (taken.includes(name) && name !== sessionStorage.getItem("seated as")) return `The name \u2068${name}\u2069 is taken.`;
    return undefined;
  }

  /** From now on the name is this tab's own, even if the room lists it as taken. */
  takeSeat() {
    sessionStorage.setItem("name", this.name);
    sessionStorage.setItem("seated as", this.name);
  }

  loseSeat() {
    sessionStorage.removeItem("seated as");
  }

  rename(name = guestName()) {
    this.name = name;
    sessionStorage.setItem("name", name);
    // Or a reload would go back to the one in the address.
    if (!this.#options.has("name")) return;
    this.#options.delete("name");
    history.replaceState(null, "", `#${this.#options}`);
  }

  /** Their names. @returns {Promise<string[]>} */
  #askOtherTabs() {
    return new Promise((resolve) => {
      /** @type {string[]} */
      const names = [];
      this.#tabs.onmessage = ({ data }) => {
        if (typeof data === "string") names.push(data);
        if (data === this.name) setTimeout(resolve, OTHERS_MS, names);
      };
      this.#tabs.postMessage(null);
      setTimeout(resolve, ORIGINAL_MS, names);
    });
  }
}

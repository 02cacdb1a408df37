// The arena's page: it joins, plays until the client ends, says why, and joins again.
import { Field, areaOf, find } from "./canvas.js";
import load, { Player } from "./engine.js";
import { Graph } from "./graph.js";
import { Identity } from "./identity.js";
import { Input } from "./input.js";
import { showBanner, showNews, showPanel } from "./panel.js";
import { Relay } from "./relay.js";
import { Settings } from "./settings.js";

/** @typedef {import("./canvas.js").Shape} Shape */
/** @typedef {import("./panel.js").Panel} Panel */

/** Text is written this often, since it costs more than the field does. */
const PANEL_MS = 100;
const RETRY_MS = 1500;

class Arena {
  /** They follow the `#`, which a browser sends to no server. */
  #options = new URLSearchParams(location.hash.slice(1));
  #relay = new Relay(this.#options);
  #identity = new Identity(this.#options);
  #settings = new Settings();
  #graph = new Graph(find("graph", HTMLCanvasElement));
  #nameField = find("name", HTMLInputElement);
  /** @type {Shape[]} */
  #scenery = JSON.parse(Player.scenery());
  #field = new Field(find("field", HTMLCanvasElement), areaOf([this.#scenery], 0.02));
  #input = new Input(this.#field);
  /** @type {Player | undefined} */
  #player;
  /** Ends the present wait, if there is one. @type {(cause: "button" | "name") => void} */
  #wake = () => {};

  async run() {
    this.#field.paint([this.#scenery], String);
    showBanner({ what: "Connecting" });
    await this.#identity.becomeDistinct();
    this.#listen();
    for (;;) {
      const last = await this.#join().then((player) => player && this.#play(player));
      this.#leave();
      if (last?.ending) await this.#end(last, last.ending);
    }
  }

  #listen() {
    find("again", HTMLElement).onclick = () => this.#wake("button");
    find("naming", HTMLElement).onsubmit = (event) => {
      event.preventDefault();
      this.#rename(this.#nameField.value.trim());
    };
    document.addEventListener("visibilitychange", () => this.#player?.set_hidden(document.hidden));
  }

  /**
   * Shows why it is not playing, until the button is pressed, the name changes, or the time is up.
   * @param {Parameters<typeof showBanner>[0]} words
   * @param {number} [ms]
   * @returns {Promise<"button" | "name" | "time">}
   */
  #wait(words, ms) {
    showBanner(words);
    this.#graph.add(Infinity, undefined);
    return new Promise((resolve) => {
      this.#wake = resolve;
      if (ms !== undefined) setTimeout(resolve, ms, "time");
    });
  }

  /** Gives no player if it could not, once it is time to try again. */
  async #join() {
    const [relay, identity] = [this.#relay, this.#identity];
    this.#showName();
    showPanel("Not playing");
    if (relay.fault) {
      const [what, advice] = relay.fault;
      if ((await this.#wait({ what, advice, button: "Play without it" })) !== "button") return undefined;
      this.#options.delete("relay");
      // That reloads the page.
      location.hash = String(this.#options);
      return void (await this.#wait({}));
    }
    const check = relay.isOwn ? "Start framelock-web again, with the same --port." : "Check the address, and that the relay runs with --http.";
    const advice = `${check} The page tries again by itself.`;
    const isReachable = await relay.isReachable(() => showBanner({ what: `${relay.url} does not answer.`, advice }));
    const taken = isReachable && (await relay.names().catch(() => undefined));
    if (!taken) return void (await this.#wait({ what: `${relay.url} cannot be reached.`, advice, button: "Try now" }, RETRY_MS));

    const fault = identity.token ? undefined : identity.faultOf(identity.name, taken);
    if (fault) {
      this.#nameField.select();
      const cause = await this.#wait({ what: fault, advice: "Type another one in the Name field.", button: "Play as a guest" });
      return void (cause === "button" && identity.rename());
    }
    try {
      this.#player = new Player(relay.url, relay.room, identity.name, identity.secret, relay.seats);
    } catch (error) {
      const what = `You cannot join: ${/** @type {Error} */ (error).message}.`;
      return void (await this.#wait({ what, advice: "Check the page's address.", button: "Try again" }));
    }
    this.#showName();
    if (this.#options.has("until")) this.#player.leave_at(Number(this.#options.get("until")));
    return this.#player;
  }

  /** @param {Panel} last @param {import("./panel.js").Ending} ending */
  async #end(last, { cause, advice, rejoins, keeps_seat }) {
    if (!keeps_seat) {
      this.#identity.keepTicket(undefined);
      this.#identity.loseSeat();
    }
    const hash = last.hash && !rejoins ? `The state at frame ${last.frames}: ${last.hash}` : "";
    // Playing again must not end there again.
    if (hash) this.#options.delete("until");
    this.#showName();
    showPanel("Ended", last);
    await this.#wait({ what: cause, advice, hash, button: rejoins ? "Try now" : "Play again" }, rejoins ? RETRY_MS : undefined);
  }

  #showName() {
    if (document.activeElement !== this.#nameField) this.#nameField.value = this.#identity.name;
    // A new name needs a new seat, which another room may not have.
    const isFixed = this.#player !== undefined && this.#relay.url !== "" && !this.#relay.isOwn;
    find("naming", HTMLElement).hidden = isFixed || this.#identity.token !== undefined;
  }

  /** Gives the last panel, unless the page itself has left. @param {Player} player @returns {Promise<Panel | undefined>} */
  async #play(player) {
    for (let [shownAt, heading] = [-Infinity, 0]; ; ) {
      const now = await new Promise(requestAnimationFrame);
      if (player !== this.#player) return undefined;
      this.#settings.apply(player);
      /** @type {{shapes: Shape[], panel: Panel}} */
      const { shapes, panel } = JSON.parse(player.update(...this.#input.read(heading)));
      heading = panel.own_tank?.heading ?? 0;
      this.#field.paint([this.#scenery, shapes], (seat) => panel.players.find((it) => it.seat === seat)?.name ?? "");
      this.#graph.add(now, panel);
      showNews(panel);
      if (panel.ending) return panel;
      if (now - shownAt < PANEL_MS) continue;
      shownAt = now;
      showPanel(panel.status.split(":")[0], panel);
      const advice = panel.is_reconnecting ? `${this.#relay.url} does not answer. The page keeps trying.` : "";
      showBanner(panel.is_live ? {} : { what: panel.status, advice });
      if (panel.own_tank) this.#identity.takeSeat();
      if (player.ticket()) this.#identity.keepTicket(player.ticket());
    }
  }

  /** Freeing a client says goodbye to the relay. */
  #leave() {
    this.#player?.free();
    this.#player = undefined;
  }

  /** @param {string} name */
  async #rename(name) {
    const fault = this.#identity.faultOf(name, await this.#relay.names().catch(() => []));
    find("name-fault", HTMLElement).textContent = fault ?? "";
    if (fault) return;
    this.#nameField.blur();
    if (name === this.#identity.name && this.#player) return;
    this.#identity.rename(name);
    this.#leave();
    this.#wake("name");
  }
}

addEventListener("hashchange", () => location.reload());
addEventListener("pageshow", (event) => event.persisted && location.reload());
load().then(() => new Arena().run()).catch((/** @type {Error} */ error) => {
  const advice = "It needs WebAssembly, and must be allowed to store its settings. Reload it, or try another browser.";
  showBanner({ what: `The page cannot play: ${error.message}`, advice, button: "Reload" });
  find("again", HTMLElement).onclick = () => location.reload();
});

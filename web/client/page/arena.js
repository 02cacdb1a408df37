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
  /** Ends the present wait, if there is one. */
  #wake = () => {};

  async run() {
    this.#listen();
    for (this.#field.paint([this.#scenery], String); ; ) {
      const last = await this.#join().then((player) => player && this.#play(player));
      this.#leave();
      if (!last?.ending) continue;
      const { cause, advice, rejoins, keeps_ticket } = last.ending;
      if (!keeps_ticket) this.#identity.keepTicket(undefined);
      if (!rejoins) this.#identity.release();
      const hash = last.hash && !rejoins ? `The state at frame ${last.frames}: ${last.hash}` : "";
      showPanel("Ended", last);
      showBanner({ what: cause, advice, hash, button: rejoins ? "Try now" : "Play again" });
      await this.#wait(rejoins ? RETRY_MS : undefined);
    }
  }

  #listen() {
    find("again", HTMLElement).onclick = () => this.#wake();
    find("naming", HTMLElement).hidden = this.#identity.token !== undefined;
    find("naming", HTMLElement).onsubmit = (event) => {
      event.preventDefault();
      this.#rename(this.#nameField.value.trim());
    };
    document.addEventListener("visibilitychange", () => this.#player?.set_hidden(document.hidden));
    // In another room a seat that was left may be given away during a reload.
    addEventListener("pagehide", () => this.#relay.isOwn && this.#leave());
  }

  /** Until the button is pressed, the name changes, or the time is up. @param {number} [ms] */
  #wait(ms) {
    this.#graph.add(Infinity, undefined);
    return new Promise((resolve) => {
      this.#wake = () => resolve(undefined);
      if (ms !== undefined) setTimeout(resolve, ms);
    });
  }

  /** Gives no player if it could not, once it is time to try again. */
  async #join() {
    const [relay, identity] = [this.#relay, this.#identity];
    /** @param {string[]} words @param {string} button @param {number} [retryMs] */
    const refuse = async ([what, advice], button, retryMs) => {
      showPanel("Not playing");
      showBanner({ what, advice, button });
      await this.#wait(retryMs);
      return undefined;
    };
    if (document.activeElement !== this.#nameField) this.#nameField.value = identity.name;
    if (relay.fault) {
      await refuse(relay.fault, "Play without it");
      this.#options.delete("relay");
      location.hash = String(this.#options);
      return this.#wait().then(() => undefined);
    }
    const taken = await relay.isReachable().then((isSo) => (isSo ? relay.names() : undefined)).catch(() => undefined);
    if (!taken) {
      const advice = relay.isOwn ? "Start framelock-web again, with the same --port." : "Check the address, and that the relay runs with --http.";
      return refuse([`${relay.url} cannot be reached.`, `${advice} The page tries again by itself.`], "Try now", RETRY_MS);
    }
    const fault = identity.claim(taken);
    if (fault) {
      this.#nameField.select();
      const name = identity.name;
      await refuse([fault, "Type another one in the Name field."], "Play as a guest");
      return void (identity.name === name && identity.rename());
    }
    if (document.activeElement !== this.#nameField) this.#nameField.value = identity.name;
    try {
      this.#player = new Player(relay.url, relay.room, identity.name, identity.secret, relay.seats);
    } catch (error) {
      return refuse([`You cannot join: ${/** @type {Error} */ (error).message}.`, "Check the page's address."], "Try again");
    }
    if (this.#options.has("until")) this.#player.leave_at(Number(this.#options.get("until")));
    // Only the first match ends there.
    this.#options.delete("until");
    return this.#player;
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
    this.#wake();
  }
}

addEventListener("hashchange", () => location.reload());
addEventListener("pageshow", (event) => event.persisted && location.reload());
load().then(() => new Arena().run()).catch((/** @type {Error} */ error) => {
  const advice = "It needs WebAssembly, and must be allowed to store its settings. Reload it, or try another browser.";
  showBanner({ what: `The page cannot play: ${error.message}`, advice, button: "Reload" });
  find("again", HTMLElement).onclick = () => location.reload();
});

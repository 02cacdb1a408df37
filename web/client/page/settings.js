// The sliders and switches. The tab keeps them over a reload.
import { find } from "./canvas.js";

export class Settings {
  #sliders = ["lag", "jitter", "loss"].map((id) => find(id, HTMLInputElement));
  #switches = ["prediction", "interpolation", "overlay"].map((id) => find(id, HTMLInputElement));

  constructor() {
    for (const input of [...this.#sliders, ...this.#switches]) {
      const [key, kept] = [`setting ${input.id}`, sessionStorage.getItem(`setting ${input.id}`)];
      const isSwitch = input.type === "checkbox";
      if (kept !== null) Object.assign(input, isSwitch ? { checked: kept === "true" } : { value: kept });
      input.oninput = () => {
        sessionStorage.setItem(key, isSwitch ? String(input.checked) : input.value);
        this.#show();
      };
      // Or the arrow keys would go on moving it.
      input.onpointerup = () => setTimeout(() => input.blur());
    }
    this.#show();
  }

  /** @param {import("./engine.js").Player} player */
  apply(player) {
    const [[lag, jitter, loss], [predicts, interpolates, reviews]] = [this.#sliders, this.#switches];
    player.impair(lag.valueAsNumber, jitter.valueAsNumber, loss.valueAsNumber);
    player.switch(predicts.checked, interpolates.checked, reviews.checked);
  }

  #show() {
    for (const it of this.#sliders) it.nextElementSibling?.replaceChildren(`${it.value} ${it.dataset.unit}`);
    find("legend", HTMLElement).hidden = !find("overlay", HTMLInputElement).checked;
  }
}

// The page's keys and tabs.
import { find } from "./canvas.js";

/**
 * Whether the focused control needs this key itself. One that was only clicked does not, so the page's keys go on
 * working after a click.
 * @param {KeyboardEvent} event
 * @param {boolean} wasClicked
 */
function isForControl({ target, key }, wasClicked) {
  if (!(target instanceof HTMLElement)) return false;
  if (target.matches("input[type=search], input[type=text]")) return key !== "Escape";
  if (wasClicked || key === "Escape") return false;
  if (target.matches("select")) return true;
  if (target.matches(".scrolls") && /^Arrow(Up|Down)$/.test(key)) return true;
  return key === " " && target.matches("button, summary, input[type=checkbox]");
}

/** @param {Record<string, ((event: KeyboardEvent) => void) | undefined>} actions by key; a letter in lower case */
export function bindKeys(actions) {
  let wasClicked = false;
  addEventListener("pointerdown", () => (wasClicked = true), true);
  addEventListener("keydown", (event) => {
    if (event.key === "Tab") wasClicked = false;
    const act = actions[event.key] ?? actions[event.key.toLowerCase()];
    // With a modifier it is the browser's, as Alt+Left is.
    if (!act || event.altKey || event.ctrlKey || event.metaKey || isForControl(event, wasClicked)) return;
    event.preventDefault();
    // Or a button would take the key's release for a click.
    if (wasClicked && event.target instanceof HTMLElement) event.target.blur();
    act(event);
  });
}

export class Tabs {
  #buttons = [...find("tabs", HTMLElement).querySelectorAll("button")];
  selected = "";

  /** @param {() => void} onChange */
  constructor(onChange) {
    for (const button of this.#buttons) {
      button.onclick = () => {
        this.select(button.value);
        onChange();
      };
    }
  }

  /** An unknown name selects the first. @param {string | null} name */
  select(name) {
    const chosen = this.#buttons.find((it) => it.value === name && !it.hidden) ?? this.#buttons[0];
    this.selected = chosen.value;
    for (const button of this.#buttons) {
      button.setAttribute("aria-pressed", String(button === chosen));
      find(button.value, HTMLElement).hidden = button !== chosen;
    }
  }
}

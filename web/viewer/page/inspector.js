// A frame's inputs, commands and events, and the state as a tree.
import { find, make } from "./canvas.js";

/** @typedef {import("./data.js").Value} Value */
/** One value of a state, beside the same one in the state before. Either may be missing. */
/** @typedef {{path: string, name: string, now: Value | undefined, before: Value | undefined}} Entry */

/** Children or matches that are shown before a button for more. */
const ENTRIES_AT_ONCE = 100;

/** @param {Value | undefined} value @returns {value is Record<string, Value>} */
const isBranch = (value) => typeof value === "object" && value !== null && Object.keys(value).length > 0;

/** @param {Entry} entry @returns {Entry[]} */
function childrenOf({ path, now, before }) {
  const [ours, theirs] = [now, before].map((it) => new Map(isBranch(it) ? Object.entries(it) : []));
  const isList = Array.isArray(isBranch(now) ? now : before);
  return [...new Set([...ours.keys(), ...theirs.keys()])].map((name) => ({
    path: isList || /^[#\d]/.test(name) ? `${path}[${name}]` : `${path}${path && "."}${name}`,
    name,
    now: ours.get(name),
    before: theirs.get(name),
  }));
}

/** @param {Entry} entry */
const hasChanged = ({ now, before }) => JSON.stringify(now) !== JSON.stringify(before);

/** @param {Value | undefined} value */
function valueText(value) {
  if (value === undefined) return "absent";
  if (isBranch(value)) return "…";
  return typeof value === "string" && value !== "" ? value : JSON.stringify(value);
}

/** @param {Entry} entry @returns {Generator<Entry>} */
function* leavesOf(entry) {
  const [isOpen, wasOpen] = [isBranch(entry.now), isBranch(entry.before)];
  // A plain value that has become a branch, or the other way round, is a change of its own.
  if ((!isOpen && entry.now !== undefined) || (!wasOpen && entry.before !== undefined)) yield entry;
  if (isOpen || wasOpen) for (const child of childrenOf(entry)) yield* leavesOf(child);
}

/** @param {Entry} entry @param {string} label */
function leafRow(entry, label) {
  const [now, before] = [entry.now, entry.before].map((it) => make("bdi", "", valueText(it)));
  if (!hasChanged(entry)) return make("div", "leaf", make("span", "key", label), now);
  return make("div", "leaf changed", make("span", "key", label), make("span", "", make("del", "", before), " → ", now));
}

/**
 * @param {HTMLElement} parent
 * @param {Entry[]} entries
 * @param {(entry: Entry) => HTMLElement} makeRow
 */
function appendSome(parent, entries, makeRow) {
  parent.append(...entries.slice(0, ENTRIES_AT_ONCE).map(makeRow));
  if (entries.length <= ENTRIES_AT_ONCE) return;
  const more = parent.appendChild(make("button", "", `${entries.length - ENTRIES_AT_ONCE} more`));
  more.onclick = () => {
    appendSome(parent, entries.slice(ENTRIES_AT_ONCE), makeRow);
    const firstNew = /** @type {HTMLElement} */ (more.nextElementSibling);
    firstNew.tabIndex = -1;
    firstNew.focus();
    more.remove();
  };
}

export class Inspector {
  /** The paths of the branches that are open. They stay so from frame to frame. */
  #open = new Set(["state"]);
  #shownTree = "";
  #requests = 0;
  #match;
  filters = { find: find("find", HTMLInputElement), changed: find("changed", HTMLInputElement) };

  /** @param {import("./data.js").Match} match */
  constructor(match) {
    this.#match = match;
  }

  /** @param {number} frame @param {import("./data.js").Step | null | undefined} step undefined if the page lacks it */
  async show(frame, step) {
    const [{ states }, request] = [this.#match, ++this.#requests];
    const at = states.keyAt(frame);
    const since = states.keyAt(at - 1);
    const [now, before] = (await Promise.all([states.get(at), states.get(since)])).map((it) => it?.rest ?? null);
    if (request !== this.#requests) return;
    this.#showStep(frame, step);
    this.#describeState(frame, at, before === null ? at : since, now !== null);
    const tree = JSON.stringify([at, this.filters.find.value, this.filters.changed.checked]);
    if (tree !== this.#shownTree) this.#showTree(now === null ? [] : childrenOf({ path: "", name: "", now, before: before ?? now }));
    this.#shownTree = tree;
  }

  /** @param {number} frame @param {import("./data.js").Step | null | undefined} step */
  #showStep(frame, step) {
    const missing = step === null ? ["The page ends here."] : ["This page lacks it. Run ", make("code", "", `replay dump FILE --from ${frame} --to ${frame + 1}`)];
    const groups = Object.entries({ Inputs: step?.inputs, Commands: step?.commands, Events: step?.events }).flatMap(([title, lines = []]) => {
      const rows = lines.map(([seat, text]) => {
        const name = seat === null ? (title === "Commands" ? "The backend" : "") : this.#match.nameOf(seat, frame + 1);
        return make("div", "leaf", name && make("bdi", "key", name), make("span", "", text));
      });
      return [make("h3", "", title), ...(rows.length > 0 ? rows : [make("p", "faint", "None")])];
    });
    find("step-title", HTMLElement).textContent = `What happens in frame ${frame}`;
    find("step", HTMLElement).replaceChildren(...(step ? groups : [make("p", "faint", ...missing)]));
  }

  /** @param {number} frame @param {number} at @param {number} since @param {boolean} isHeld */
  #describeState(frame, at, since, isHeld) {
    const [{ step }, from] = [this.#match.states, Math.max(frame - 1, this.#match.first)];
    const commands = [`replay state FILE --at ${frame}`, `replay diff FILE --at ${from} --to ${from + 1}`].map((it) => make("code", "", it));
    const lack = isHeld ? `This page holds one state in ${step}.` : "This state is too large for the page.";
    const advice = step > 1 || !isHeld ? [`${lack} For any frame, run `, commands[0], " or ", commands[1], "."] : [];
    find("state-title", HTMLElement).textContent = `The state at frame ${at}`;
    find("state-note", HTMLElement).replaceChildren(isHeld && since < at ? `Changes are since frame ${since}. ` : "", ...advice);
  }

  /** @param {Entry[]} roots */
  #showTree(roots) {
    const [tree, words, onlyChanged] = [find("tree", HTMLElement), this.filters.find.value.toLowerCase().match(/\S+/g), this.filters.changed.checked];
    const focused = document.activeElement instanceof HTMLElement ? document.activeElement.dataset.path : undefined;
    tree.replaceChildren();
    if (!words && !onlyChanged) {
      tree.append(...roots.map((it) => this.#branch(it)));
      return [...tree.querySelectorAll("summary")].find((it) => it.dataset.path === focused)?.focus({ preventScroll: true });
    }
    const found = roots.flatMap((root) => [...leavesOf(root)]).filter((entry) => {
      const text = `${entry.path} ${valueText(entry.now)}`.toLowerCase();
      return (words ?? []).every((word) => text.includes(word)) && (!onlyChanged || hasChanged(entry));
    });
    tree.append(make("p", "faint", `${found.length} found`));
    appendSome(tree, found, (entry) => leafRow(entry, entry.path));
  }

  /** Its children are made when it is opened, since a state can be huge. @param {Entry} entry @returns {HTMLElement} */
  #branch(entry) {
    if (!isBranch(entry.now)) return leafRow(entry, entry.name);
    const change = entry.before === undefined ? " new" : " changed";
    const size = Array.isArray(entry.now) ? ` [${entry.now.length}]` : "";
    const summary = make("summary", "", make("bdi", "key", entry.name), size, hasChanged(entry) ? make("span", "warn", change) : "");
    summary.dataset.path = entry.path;
    const details = /** @type {HTMLDetailsElement} */ (make("details", "", summary));
    const fill = () => details.children.length > 1 || appendSome(details, childrenOf(entry), (it) => this.#branch(it));
    details.open = this.#open.has(entry.path);
    if (details.open) fill();
    details.ontoggle = () => {
      this.#open[details.open ? "add" : "delete"](entry.path);
      fill();
    };
    return details;
  }
}

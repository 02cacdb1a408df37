// The list of all that is marked, and a desync's report.
import { find, make } from "./canvas.js";
import { countBefore } from "./data.js";
import { PagedList } from "./paged-list.js";

export class MarkList {
  /** @type {number[]} */
  #passing = [];
  #marks;
  #list;
  filters = { kind: find("kind", HTMLSelectElement) };

  /** @param {import("./data.js").Match} match @param {(index: number) => void} choose */
  constructor(match, choose) {
    this.#marks = match.marks;
    this.#list = new PagedList(find("marks", HTMLElement), (index) => {
      const { frame, kind, text } = match.marks[index];
      const row = make("button", "", make("time", "", match.timeOf(frame)), make("span", "", make("i", `dot ${kind}`), text));
      row.onclick = () => choose(index);
      return row;
    });
  }

  /** Call it when the filter has changed. */
  filter() {
    const wanted = this.filters.kind.value;
    this.#passing = [...this.#marks.keys()].filter((index) => !wanted || this.#marks[index].kind === wanted);
    this.#list.setItems(this.#passing);
  }

  /** @param {number} frame @param {number} chosen @param {boolean} isPlaying */
  show(frame, chosen, isPlaying) {
    this.#list.show(countBefore(this.#passing, (it) => this.#marks[it].frame > frame), chosen, isPlaying);
  }
}

/** The chosen mark, unless it leads to a shot. @param {import("./data.js").Mark | undefined} mark */
export function showMark(mark) {
  const card = find("mark", HTMLElement);
  card.hidden = !mark || mark.shot !== null;
  if (mark) card.replaceChildren(make("p", "", make("i", `dot ${mark.kind}`), `${mark.text}.`), ...describeReport(mark));
}

/** @param {import("./data.js").Mark} mark */
function describeReport({ report, is_reproduced }) {
  if (!report) return [];
  const { client, at_fault, finding } = report;
  const { frame, last_frame, compared_at, fields, more_fields } = finding;
  const began = frame === last_frame ? `in frame ${frame}` : `in one of the frames from ${frame} to ${last_frame}`;
  const source = compared_at === null ? "There was no state to compare with." : `The client compared them at frame ${compared_at}.`;
  const more = more_fields > 0 ? ` ${more_fields} more fields differ.` : "";
  const rerun = at_fault || is_reproduced === null ? "" : ` Running the match for this page ${is_reproduced ? "gave" : "did not give"} this client's state.`;
  const summary = make("p", "faint", `The states parted ${began}. ${source}${more}${rerun}`);
  if (fields.length === 0) return [summary];
  const heading = ["Field", make("bdi", "", client), at_fault ? "The right state" : "The other side"];
  const rows = fields.map(({ path, value, expected }) =>
    make("tr", "", make("th", "", path), make("td", at_fault ? "bad" : "", value), make("td", at_fault ? "good" : "", expected)),
  );
  const head = make("thead", "", make("tr", "", ...heading.map((it) => make("th", "", it))));
  return [summary, make("table", "fields", head, make("tbody", "", ...rows))];
}

/**
 * What a tail holds, with no I/O: the latest events, and the window of consecutive events that is drawn.
 * Both are bounded. The window slides through history, and what falls out of it is fetched again if wanted.
 */

import type { Row } from "./row";

export const RECENT_ROWS_MAX = 1000;
/** Enough to fill a tall screen, and few enough to redraw at every frame. */
export const LIVE_ROWS = 150;
export const PAGE_ROWS = 150;
export const WINDOW_ROWS_MAX = 600;

export class TailBuffer {
  /** The window. It is replaced, never changed in place. */
  rows: Row[] = [];
  following = true;
  /** Events that have arrived since the reader last saw the end. */
  unseen = 0;
  /** Whether the window is known to begin with the oldest event kept. */
  atStart = false;
  private recent: Row[] = [];

  receive(rows: Row[]) {
    this.recent = this.recent.concat(rows).slice(-RECENT_ROWS_MAX);
    this.unseen += rows.length;
  }

  /** While following, moves the window to the end. Called once for each drawing, however much has arrived. */
  advance() {
    if (!this.following || this.unseen === 0) return;
    this.show(this.recent.slice(-LIVE_ROWS));
    this.unseen = 0;
  }

  pause() {
    this.following = false;
  }

  follow() {
    this.following = true;
    this.unseen = 0;
    this.show(this.recent.slice(-LIVE_ROWS));
  }

  /** Whether the window ends with the latest event. */
  get atEnd(): boolean {
    return this.rows.at(-1)?.position === this.recent.at(-1)?.position;
  }

  /** The page on one side of the window, if it is still in memory; else nothing. */
  held(side: "older" | "newer"): Row[] {
    // Equal cursors mean the same place in every lane, which equal positions do not.
    const cursor = this.rows.at(side === "older" ? 0 : -1)?.cursor;
    const index = this.recent.findIndex((row) => row.cursor === cursor);
    if (index < 0) return [];
    return side === "older"
      ? this.recent.slice(Math.max(0, index - PAGE_ROWS), index)
      : this.recent.slice(index + 1, index + 1 + PAGE_ROWS);
  }

  prepend(rows: Row[], more: boolean) {
    this.rows = rows.concat(this.rows).slice(0, WINDOW_ROWS_MAX);
    this.atStart = !more;
  }

  append(rows: Row[]) {
    this.show(this.rows.concat(rows).slice(-WINDOW_ROWS_MAX));
    const index = this.recent.findIndex((row) => row.position === rows.at(-1)?.position);
    if (index >= 0) this.unseen = Math.min(this.unseen, this.recent.length - 1 - index);
  }

  private show(rows: Row[]) {
    this.atStart &&= rows[0]?.position === this.rows[0]?.position;
    this.rows = rows;
  }
}

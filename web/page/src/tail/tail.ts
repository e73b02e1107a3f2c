/** Joins a tail's stream to its buffer, fetches history for it, and decides when to draw. */

import { type ApiError, asApiError, collect } from "../api/client";
import type { LogEvent } from "../api/types";
import { Observable } from "../observable";
import { LIVE_ROWS, PAGE_ROWS, TailBuffer } from "./buffer";
import { type Row, toRow } from "./row";
import { type Connection, TailStream } from "./stream";

/** After a drawing, rest this many times its cost, so that input is never starved however fast lines come. */
const REST_FACTOR = 3;
const REST_MS_MAX = 400;
/** Browsers allow six connections to a server, so a hidden tab gives its own up after this long. */
const HIDDEN_MS_MAX = 10_000;
const WARNINGS_MAX = 3;

export interface TailState {
  rows: Row[];
  following: boolean;
  unseen: number;
  atStart: boolean;
  connection: Connection;
  warnings: string[];
  pageError?: ApiError;
}

export class Tail {
  readonly state: Observable<TailState>;
  private buffer = new TailBuffer();
  private stream: TailStream;
  private connection: Connection = { is: "connecting" };
  private warnings: string[] = [];
  private paging?: AbortController;
  private pageError?: ApiError;
  private drawDue = false;
  private hiddenTimer?: number;
  private asleep = false;

  constructor(private params: { log: string; q: string }) {
    this.stream = this.newStream();
    this.state = new Observable(this.snapshot());
  }

  /** Returns the function that stops it. */
  start(): () => void {
    const onVisibility = () => (document.hidden ? this.sleepSoon() : this.wake());
    document.addEventListener("visibilitychange", onVisibility);
    this.stream.start();
    onVisibility();
    return () => {
      document.removeEventListener("visibilitychange", onVisibility);
      clearTimeout(this.hiddenTimer);
      this.stream.stop();
      this.stopPaging();
    };
  }

  pause = () => {
    if (!this.buffer.following || this.buffer.rows.length === 0) return;
    this.buffer.pause();
    this.draw();
  };

  follow = () => {
    this.stopPaging();
    this.buffer.follow();
    this.draw();
  };

  reconnect = () => this.stream.start();

  /** Slides the window one page. */
  page = async (side: "older" | "newer") => {
    const { buffer } = this;
    if (buffer.following || this.paging || (side === "older" ? buffer.atStart : buffer.atEnd)) return;
    const paging = new AbortController();
    this.paging = paging;
    try {
      const held = buffer.held(side);
      const { items, more } = held.length ? { items: held, more: true } : await this.fetchPage(side, paging.signal);
      if (paging.signal.aborted) return;
      if (side === "older") buffer.prepend(items.map(toRow), more);
      else if (items.length) buffer.append(items.map(toRow));
      else buffer.follow();
      this.pageError = undefined;
    } catch (error) {
      if (paging.signal.aborted) return;
      this.pageError = asApiError(error);
    }
    this.paging = undefined;
    this.draw();
  };

  /** The reader has scrolled to the window's last line. */
  reachedBottom = () => {
    if (!this.buffer.following && this.buffer.atEnd) this.follow();
  };

  private fetchPage(side: "older" | "newer", signal: AbortSignal) {
    const { rows } = this.buffer;
    const from = side === "older" ? { before: rows[0]?.cursor, n: PAGE_ROWS } : { after: rows.at(-1)?.cursor };
    const itemsMax = side === "older" ? undefined : PAGE_ROWS;
    return collect<LogEvent>("tail", { ...this.params, ...from, fields: false }, signal, itemsMax);
  }

  private stopPaging() {
    this.paging?.abort();
    this.paging = undefined;
    this.pageError = undefined;
  }

  private newStream(): TailStream {
    return new TailStream(
      { ...this.params, n: LIVE_ROWS },
      {
        events: (events) => {
          this.buffer.receive(events.map(toRow));
          this.drawSoon();
        },
        warning: (text) => {
          this.warnings = [...new Set([...this.warnings, text])].slice(-WARNINGS_MAX);
          this.drawSoon();
        },
        connection: (connection) => {
          // The next connection repeats the warnings that still hold.
          if (connection.is !== "live") this.warnings = [];
          else this.pageError = undefined;
          this.connection = connection;
          this.drawSoon();
        },
      },
    );
  }

  private sleepSoon() {
    this.hiddenTimer = window.setTimeout(() => {
      this.asleep = true;
      this.stream.stop();
    }, HIDDEN_MS_MAX);
  }

  private wake() {
    clearTimeout(this.hiddenTimer);
    if (!this.asleep) return;
    this.asleep = false;
    // A follower wants the end, not hours of catching up. What it missed is there by scrolling back.
    if (this.buffer.following) {
      this.buffer = new TailBuffer();
      this.stream = this.newStream();
    }
    this.stream.start();
  }

  private drawSoon() {
    if (this.drawDue) return;
    this.drawDue = true;
    requestAnimationFrame(() => {
      const startedMs = performance.now();
      this.draw();
      // A timer set in a frame runs after that frame's layout and paint, so it sees their cost too.
      setTimeout(() => setTimeout(rested, Math.min(REST_MS_MAX, (performance.now() - startedMs) * REST_FACTOR)));
    });
    const rested = () => {
      this.drawDue = false;
      const { unseen, connection, warnings } = this.state.value;
      const stale = unseen !== this.buffer.unseen || connection !== this.connection || warnings !== this.warnings;
      if (stale) this.drawSoon();
    };
  }

  private draw() {
    this.buffer.advance();
    this.state.set(this.snapshot());
  }

  private snapshot(): TailState {
    const { rows, following, unseen, atStart } = this.buffer;
    const { connection, warnings, pageError } = this;
    return { rows, following, unseen, atStart, connection, warnings, pageError };
  }
}

/** Keeps one live tail connected. After any break it resumes from its cursor, so nothing is dropped or repeated. */

import { ApiError, asApiError, stream } from "../api/client";
import type { LogEvent } from "../api/types";

/** The server sends a heartbeat every 5 s; three missed mean that the connection is dead. */
const SILENCE_MS_MAX = 16_000;
const RETRY_MS_MIN = 250;
const RETRY_MS_MAX = 3000;

export type Connection = { is: "connecting" | "live" } | { is: "reconnecting" | "refused"; error: ApiError };

export interface Listener {
  events(events: LogEvent[]): void;
  warning(text: string): void;
  connection(connection: Connection): void;
}

export class TailStream {
  private cursor?: string;
  private running?: AbortController;

  constructor(
    private params: { log: string; q: string; n: number },
    private listener: Listener,
  ) {}

  /** Starts with the last `n` events, or goes on from where it was stopped. */
  start() {
    this.stop();
    this.running = new AbortController();
    void this.keepConnected(this.running.signal);
  }

  stop() {
    this.running?.abort();
  }

  private async keepConnected(stopped: AbortSignal) {
    let retryMs = RETRY_MS_MIN;
    this.listener.connection({ is: "connecting" });
    while (!stopped.aborted) {
      const startedMs = Date.now();
      const error = await this.read(stopped).catch(asApiError);
      if (stopped.aborted) return;
      const refused = error.status >= 400 && error.status < 500 && error.status !== 429;
      this.listener.connection({ is: refused ? "refused" : "reconnecting", error });
      if (refused) return;
      retryMs = Date.now() - startedMs > SILENCE_MS_MAX ? RETRY_MS_MIN : Math.min(retryMs * 1.5, RETRY_MS_MAX);
      // Spread out, so that every open tab does not hit a restarted server at once.
      await new Promise((resolve) => setTimeout(resolve, retryMs * (0.5 + Math.random() / 2)));
    }
  }

  /** Reads one connection, and returns why it ended. */
  private async read(stopped: AbortSignal): Promise<ApiError> {
    const silent = new AbortController();
    const watch = () => setTimeout(() => silent.abort(), SILENCE_MS_MAX);
    // Armed once live: the backlog of a rare word may take long to find, and a retry would start it over.
    let watchdog: ReturnType<typeof watch> | undefined;
    let live = false;
    const params = { ...this.params, follow: true, fields: false, after: this.cursor };
    try {
      for await (const lines of stream<LogEvent>("tail", params, AbortSignal.any([stopped, silent.signal]))) {
        if (stopped.aborted) break;
        const events = lines.filter((line) => "raw" in line);
        if (events.length) this.listener.events(events);
        for (const line of lines) {
          if ("raw" in line) this.cursor = line.cursor;
          else if ("error" in line) return new ApiError(line.error);
          else if ("warning" in line) this.listener.warning(line.warning);
          else if ("live" in line) {
            this.cursor = line.live.cursor;
            if (!live) this.listener.connection({ is: "live" });
            live = true;
          }
        }
        clearTimeout(watchdog);
        if (live) watchdog = watch();
      }
      return new ApiError("the server closed the connection");
    } finally {
      clearTimeout(watchdog);
    }
  }
}

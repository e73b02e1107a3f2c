/** An event as a list holds it. */

import type { LogEvent } from "../api/types";

/** A list keeps this much of an event, which bounds its memory. The event's own view has all of it. */
const ROW_CHARS_MAX = 32_000;

export interface Row extends LogEvent {
  clipped?: boolean;
}

export function toRow(event: LogEvent): Row {
  if (event.raw.length <= ROW_CHARS_MAX) return event;
  // A slice would keep the whole string alive, so it is copied.
  return { ...event, raw: structuredClone(event.raw.slice(0, ROW_CHARS_MAX)), raw_base64: undefined, clipped: true };
}

/** How alarming an event or a value is. The names are colours in the style sheet. */

import type { Fields } from "../api/types";

export type Tone = "error" | "warn" | "good" | "info" | "quiet";

const WORDS: Record<Tone, string[]> = {
  error: ["error", "fatal", "bounced", "rejected", "reject", "expired"],
  warn: ["warn", "deferred"],
  good: ["sent", "delivered"],
  info: ["info"],
  quiet: ["debug", "trace"],
};
const BY_WORD = new Map(Object.entries(WORDS).flatMap(([tone, words]) => words.map((word) => [word, tone as Tone])));
const BY_STATUS_CLASS: Tone[] = ["quiet", "good", "info", "warn", "error"];

/** For a level, a mail status, an HTTP status or a class of them such as `5xx`. */
export function toneOf(value: unknown): Tone | undefined {
  const text = String(value);
  return /^[1-5](\d\d|xx)$/.test(text) ? BY_STATUS_CLASS[Number(text[0]) - 1] : BY_WORD.get(text);
}

/** The one word that sums an event up, if it has one. A request's status says more than its level, unless that alarms. */
export function badgeOf({ level, status }: Fields): { text: string; tone: Tone } | undefined {
  const alarming = ["error", "warn"].includes(toneOf(level) ?? "") && toneOf(level) !== toneOf(status);
  const value = (alarming ? [level] : [status, level]).find(toneOf);
  const tone = toneOf(value);
  return tone && { text: String(value), tone };
}

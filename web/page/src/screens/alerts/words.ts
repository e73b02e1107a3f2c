/** Alerts in words. */

import type { Alert, Value } from "../../api/types";
import { groupName } from "../../charts/series";
import { number } from "../../text/format";
import { visible } from "../../text/segments";
import type { Tone } from "../../text/tone";

/** Of the states of an alert, and of what its history tells. */
const TONES: Record<string, Tone> = {
  firing: "error",
  undelivered: "error",
  unknown: "warn",
  retrying: "warn",
  pending: "warn",
  learning: "info",
  ok: "good",
  resolved: "good",
};

export function stateTone(state: string): Tone {
  return TONES[state] ?? "quiet";
}

export function groupText(group: object): string {
  return visible(
    Object.entries(group)
      .map(([field, value]) => `${field}=${groupName([value as Value])}`)
      .join(", "),
  );
}

export function valueText(value: number | null): string {
  return value === null ? "–" : number(value);
}

export function ruleText({ log, q, by, when, over, new_patterns, for: held }: Alert): string {
  const parts = [
    new_patterns ? "new patterns" : when,
    `over ${over}`,
    held && `for ${held}`,
    by && `by ${by}`,
    `in ${log}`,
    q,
  ];
  return visible(parts.filter(Boolean).join(" "));
}

export function alertPath(name: string): string {
  return `alerts/${encodeURIComponent(name)}`;
}

/** Whether new lines can arrive, in a word and with the reasons. */

import type { Supply } from "../api/types";
import type { Tone } from "./tone";

const REASONS_MAX = 3;
const VERDICTS: Record<string, [Tone, string]> = {
  flowing: ["good", "Live"],
  partial: ["warn", "Partly collected"],
  stopped: ["error", "Not collected"],
  paused: ["warn", "Log paused"],
  open: ["info", "Listening"],
  imported: ["quiet", "Imports only"],
  unknown: ["quiet", "Connected"],
};

export interface Verdict {
  state: string;
  tone: Tone;
  title: string;
  notices: string[];
}

function stateOfAll(states: string[]): string {
  const [first = "unknown", ...others] = new Set(states);
  if (others.length === 0) return first;
  const known = states.filter((state) => state !== "imported" && state !== "unknown");
  if (known.length < states.length) return stateOfAll(known);
  const working = states.filter((state) => ["flowing", "open", "partial"].includes(state));
  if (working.length === 0) return "stopped";
  // Nobody knows whether senders are running, so with any of those it is not "Live".
  return working.length < states.length || working.includes("partial") ? "partial" : "open";
}

/** Of no logs at all, nothing is known. */
export function verdictOf(logs: Supply[] = []): Verdict {
  const state = stateOfAll(logs.map((log) => log.state));
  const [tone, title] = VERDICTS[state] ?? ["quiet", state];
  const troubled = logs.filter(
    (log) => log.reasons.length && log.state !== "open" && (log.state !== "imported" || state === "imported"),
  );
  const notices = troubled.slice(0, REASONS_MAX).map(({ log, state, reasons }) => {
    const effect = state === "partial" ? "Some lines cannot arrive" : "No new lines can arrive";
    return `${effect} in ${log}: ${reasons.join("; ")}`;
  });
  if (troubled.length > REASONS_MAX) notices.push(`Home shows ${troubled.length - REASONS_MAX} more such logs.`);
  return { state, tone, title, notices };
}

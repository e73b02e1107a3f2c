/** Judges agents and their files, so that the worst can be listed first. */

import type { Agent, FileStatus, Status } from "../api/types";
import { plural } from "./format";
import type { Tone } from "./tone";

/** A busy file is always a little ahead of the store. */
const LAG_BYTES_MAX = 1_000_000;

export interface Health {
  agent: Agent;
  files: FileStatus[];
  lag: number;
  verdict: string;
  tone: Tone;
}

export function fileTone({ state, lag, gaps }: FileStatus): Tone {
  if (state === "unreadable") return "error";
  if (state === "missing" || gaps > 0 || lag > LAG_BYTES_MAX) return "warn";
  return state === "reading" || state === "idle" ? "good" : "quiet";
}

function judge(agent: Agent, files: FileStatus[]): Health {
  const lag = files.reduce((sum, file) => sum + file.lag, 0);
  const gaps = files.reduce((sum, file) => sum + file.gaps, 0);
  const count = (state: string) => files.filter((file) => file.state === state).length;
  const findings: [unknown, Tone, string][] = [
    [agent.revoked, "quiet", "revoked"],
    [!agent.connected, "error", "offline"],
    [count("unreadable"), "error", `${count("unreadable")} unreadable`],
    [lag > LAG_BYTES_MAX, "warn", "behind"],
    [gaps, "warn", plural(gaps, "gap")],
    [count("missing"), "warn", `${count("missing")} missing`],
    [agent.warnings.length, "warn", plural(agent.warnings.length, "warning")],
  ];
  const [, tone, verdict] = findings.find(([found]) => found) ?? [true, "good", "healthy"];
  const sorted = files.toSorted((a, b) => rank(fileTone(a)) - rank(fileTone(b)) || a.file.localeCompare(b.file));
  return { agent, files: sorted, lag, tone, verdict };
}

function rank(tone: Tone): number {
  return ["error", "warn", "good", "quiet"].indexOf(tone);
}

export function worstFirst({ agents, files }: Pick<Status, "agents" | "files">): Health[] {
  const byAgent = new Map(agents.map(({ name }): [string, FileStatus[]] => [name, []]));
  for (const file of files) byAgent.get(file.agent)?.push(file);
  // Healthy agents go by name alone, so that they do not change places at every refresh.
  const weight = ({ lag }: Health) => (lag > LAG_BYTES_MAX ? lag : 0);
  return agents
    .map((agent) => judge(agent, byAgent.get(agent.name) ?? []))
    .sort((a, b) => rank(a.tone) - rank(b.tone) || weight(b) - weight(a) || a.agent.name.localeCompare(b.agent.name));
}

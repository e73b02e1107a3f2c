/** Puts what the server holds against agents and their files into words, so that the worst can be listed first. */

import type { Agent, FileStatus, Status } from "../api/types";
import { plural, sum } from "./format";
import type { Tone } from "./tone";

export interface Finding {
  tone: Tone;
  text: string;
}

export interface Health {
  agent: Agent;
  files: FileStatus[];
  lag: number;
  /** The worst first. Never empty. */
  findings: Finding[];
  /** Whether `logweir status --check` fails for it. */
  isTroubled: boolean;
}

export function fileTone({ state, trouble }: FileStatus): Tone {
  if (trouble.length) return trouble.includes("unreadable") ? "error" : "warn";
  return state === "reading" || state === "idle" ? "good" : "quiet";
}

function rank(tone?: Tone): number {
  return ["error", "warn", "info", "good", "quiet"].indexOf(tone ?? "quiet");
}

function judge(agent: Agent, files: FileStatus[]): Health {
  const troubled = (word: string) => files.filter((file) => file.trouble.includes(word)).length;
  const inState = (state: string) => files.filter((file) => file.state === state).length;
  const possible: [unknown, Tone, string][] = [
    [agent.trouble, "error", agent.trouble ?? ""],
    [troubled("unreadable"), "error", `${troubled("unreadable")} unreadable`],
    [troubled("behind"), "warn", "behind"],
    [troubled("gap"), "warn", "new gap"],
    [!agent.connected && !agent.trouble, "warn", "master down"],
    [agent.warnings.length, "info", plural(agent.warnings.length, "warning")],
    [inState("missing"), "info", `${inState("missing")} missing`],
    [inState("paused"), "info", "paused"],
  ];
  const found = possible.filter(([found]) => found).map(([, tone, text]) => ({ tone, text }));
  const plain: Finding = agent.revoked ? { tone: "quiet", text: "revoked" } : { tone: "good", text: "healthy" };
  const findings = found.length && !agent.revoked ? found : [plain];
  return {
    agent,
    files: files.toSorted((a, b) => rank(fileTone(a)) - rank(fileTone(b)) || a.file.localeCompare(b.file)),
    lag: sum(files.filter(({ state }) => state !== "paused").map(({ lag }) => lag)),
    findings,
    isTroubled: rank(findings[0]?.tone) <= rank("warn"),
  };
}

export function worstFirst({ agents, files, logs }: Status): Health[] {
  const paused = new Set(logs.filter((log) => log.paused).map(({ name }) => name));
  const byAgent = new Map(agents.map(({ name }): [string, FileStatus[]] => [name, []]));
  for (const file of files) byAgent.get(file.agent)?.push(paused.has(file.log) ? { ...file, state: "paused" } : file);
  // Healthy agents go by name alone, so that they do not change places at every refresh.
  const weight = ({ lag, isTroubled }: Health) => (isTroubled ? lag : 0);
  const worst = ({ findings }: Health) => rank(findings[0]?.tone);
  return agents
    .map((agent) => judge(agent, byAgent.get(agent.name) ?? []))
    .sort((a, b) => worst(a) - worst(b) || weight(b) - weight(a) || a.agent.name.localeCompare(b.agent.name));
}

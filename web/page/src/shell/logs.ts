/** The reader's logs, loaded once for the side bar and every screen. */

import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { get } from "../api/client";
import { type Loaded, useLoad } from "../api/hooks";
import type { LogOverview, SupplyList } from "../api/types";

const SUPPLY_POLL_MS = 3000;

/** The warning says what is missing from the figures. */
type LoadedLogs = Loaded<LogOverview[]> & { warning?: string };

export const LogsContext = createContext<LoadedLogs>({ reload() {} });

export function useLogs(): LoadedLogs {
  return useContext(LogsContext);
}

export function isMail({ format }: LogOverview): boolean {
  return format.startsWith("mail");
}

export function shortName({ name }: LogOverview): string {
  return name.slice(name.indexOf("/") + 1);
}

/** Logs named without a project come first, under "". */
export function byProject(logs: LogOverview[]): [string, LogOverview[]][] {
  const projectOf = (log: LogOverview) => (log.name.includes("/") ? log.project : "");
  const sorted = logs.toSorted((a, b) => a.name.localeCompare(b.name));
  return [...new Set(logs.map(projectOf))]
    .sort()
    .map((project) => [project, sorted.filter((log) => projectOf(log) === project)]);
}

/** Whether lines can arrive in some logs, from one agent or all. It keeps itself up to date. */
export function useSupply(log: string, agent = "", pollMs = SUPPLY_POLL_MS): Loaded<SupplyList> {
  return useLoad([log, agent], (signal) => get("supply", { log, agent }, signal), pollMs);
}

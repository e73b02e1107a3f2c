/** The reader's logs, loaded once for the side bar and every screen. */

import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Loaded } from "../api/hooks";
import type { LogOverview } from "../api/types";

export const LogsContext = createContext<Loaded<LogOverview[]>>({ reload() {} });

export function useLogs(): Loaded<LogOverview[]> {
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

/** Choosing a namespace, a workload, a pod or a container. The choice is a term of the query, so other screens keep it. */

import { address, change } from "../address";
import { get } from "../api/client";
import { useLoad } from "../api/hooks";
import type { SupplyList } from "../api/types";
import { choosing, chosenIn } from "../text/query";
import { Options } from "../ui/forms";

const POLL_MS = 10_000;
const LEVELS = [
  ["@namespace", "Namespace"],
  ["@workload", "Workload"],
  ["@pod", "Pod"],
  ["@container", "Container"],
] as const;

export function PodPickers({ log, agent }: { log: string; agent: string }) {
  const { q = "" } = address.value;
  const load = (signal: AbortSignal) => get<SupplyList>("supply", { log, agent, containers: true }, signal);
  const containers = useLoad([log, agent], load, POLL_MS).data?.containers ?? [];
  const chosen = LEVELS.map(([field]) => chosenIn(q, field));

  function choose(level: number, value: string) {
    // What was chosen within the old one would leave nothing.
    const within = LEVELS.slice(level).reduce((q, [field], index) => choosing(q, field, index ? "" : value), q);
    change({ q: within, at: "" });
  }
  return (
    <>
      {LEVELS.map(([field, label], level) => {
        const fits = (names: string[]) => chosen.slice(0, level).every((name, at) => !name || name === names[at]);
        const names = [...new Set(containers.filter(fits).map((names) => names[level] ?? ""))].sort();
        const value = chosen[level] ?? "";
        return (
          (names.length > 1 || value) && (
            <select
              key={field}
              aria-label={label}
              value={value}
              onInput={(event) => choose(level, event.currentTarget.value)}
            >
              <Options options={[["", `All ${label.toLowerCase()}s`], ...names]} value={value} />
            </select>
          )
        );
      })}
    </>
  );
}

/** Choosing the projects of an account, a group or an agent. */

import { ApiError } from "../../api/client";
import { useLogs } from "../../shell/logs";
import { Tick, Ticks } from "../../ui/forms";

/** No list at all stands for every project, later ones too. */
export type Chosen = string[] | undefined;

export function chosenOf(projects: string[]): Chosen {
  return projects.length ? projects : undefined;
}

/** To the API an empty list means all, so ticking none must not become one. */
export function projectsOf(chosen: Chosen): string[] {
  if (chosen?.length === 0) throw new ApiError("tick the projects that it may see, or all");
  return chosen ?? [];
}

export function Projects({ chosen, onChange }: { chosen: Chosen; onChange(chosen: Chosen): void }) {
  const ofLogs = useLogs().data?.map(({ project }) => project) ?? [];
  const known = [...new Set([...ofLogs, ...(chosen ?? [])])].sort();
  return (
    <Ticks legend="Projects" options={known} chosen={chosen ?? []} onChange={onChange}>
      <Tick label="All, later ones too" checked={!chosen} onChange={(all) => onChange(all ? undefined : [])} />
    </Ticks>
  );
}

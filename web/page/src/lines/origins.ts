/** What a list says of where each event is from: only what tells its events apart. */

type Origin = Record<"log" | "agent" | "path", string>;
type Named = Origin & { fields?: Record<string, unknown> };

const LABEL = /([^=,{]+)=(#*)"([\s\S]*?)"\2/g;
const POD = /\/pods\/([^/_]+)_([^/_]+)_[^/]+\/([^/]+)\/[^/]+$/;

/** Of each path, the fewest last names that no other path ends with. */
function shortPaths(paths: string[]): Map<string, string> {
  const ending = (path: string, names: number) => path.split("/").slice(-names).join("/");
  let names = 1;
  while (new Set(paths.map((path) => ending(path, names))).size < paths.length) names++;
  return new Map(paths.map((path) => [path, ending(path, names)]));
}

/** A sender's labels, or the names of a pod's container. Nothing for any other path. */
function partsOf(path: string): Map<string, string> | undefined {
  if (/^[a-z]+(\{|$)/.test(path)) {
    const [protocol = ""] = path.split("{", 1);
    const labels = Array.from(path.matchAll(LABEL), ([, key = "", , value = ""]) => [key, value] as const);
    return new Map([["", protocol], ...labels]);
  }
  const names = POD.exec(path)?.slice(1);
  return names && new Map(names.map((name, index) => [String(index), name]));
}

/** Of each path, the parts in which the paths differ. */
function shortNames(paths: string[]): Map<string, string> {
  const all = paths.flatMap((path) => partsOf(path) ?? []);
  if (all.length < paths.length) return shortPaths(paths);
  const keys = [...new Set(all.flatMap((parts) => [...parts.keys()]))];
  const differing = keys.filter((key) => all.some((parts) => parts.get(key) !== all[0]?.get(key)));
  if (differing.length === 0) return shortPaths(paths);
  return new Map(paths.map((path, index) => [path, differing.flatMap((key) => all[index]?.get(key) ?? []).join(" ")]));
}

function streamsOf(rows: Origin[]): string[] {
  const differing = (["log", "agent"] as const).filter((key) => rows.some((row) => row[key] !== rows[0]?.[key]));
  const sources = rows.map((row) => differing.map((key) => row[key]).join(" "));
  const pathsOf = new Map(sources.map((source) => [source, new Set<string>()]));
  for (const [index, { path }] of rows.entries()) pathsOf.get(sources[index] ?? "")?.add(path);
  if ([...pathsOf.values()].every((paths) => paths.size === 1)) return sources;
  const short = new Map([...pathsOf].map(([source, paths]) => [source, shortNames([...paths])]));
  return sources.map((source, index) => `${source} ${short.get(source)?.get(rows[index]?.path ?? "")}`.trim());
}

export function originsOf(rows: Named[]): string[] {
  // The text of a journal's entry does not say what wrote it.
  const writer = (row?: Named) => (row?.path === "journal" && (row.fields?.program ?? row.fields?.unit)) || "";
  return streamsOf(rows).map((stream, index) => `${stream} ${writer(rows[index])}`.trim());
}

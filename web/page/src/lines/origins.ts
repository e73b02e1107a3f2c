/** What a list says of where each event is from: only what tells its events apart. */

type Origin = Record<"log" | "agent" | "path", string>;

/** Of each path, the fewest last names that no other path ends with. */
function shortPaths(paths: string[]): Map<string, string> {
  const ending = (path: string, names: number) => path.split("/").slice(-names).join("/");
  let names = 1;
  while (new Set(paths.map((path) => ending(path, names))).size < paths.length) names++;
  return new Map(paths.map((path) => [path, ending(path, names)]));
}

export function originsOf(rows: Origin[]): string[] {
  const differing = (["log", "agent"] as const).filter((key) => rows.some((row) => row[key] !== rows[0]?.[key]));
  const sources = rows.map((row) => differing.map((key) => row[key]).join(" "));
  const pathsOf = new Map(sources.map((source) => [source, new Set<string>()]));
  for (const [index, { path }] of rows.entries()) pathsOf.get(sources[index] ?? "")?.add(path);
  if ([...pathsOf.values()].every((paths) => paths.size === 1)) return sources;
  const short = new Map([...pathsOf].map(([source, paths]) => [source, shortPaths([...paths])]));
  return sources.map((source, index) => `${source} ${short.get(source)?.get(rows[index]?.path ?? "")}`.trim());
}

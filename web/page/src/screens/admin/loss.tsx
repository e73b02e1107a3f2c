/** What a change to a log would take away, as a dry run tells it. */

import { type Params, queryString, send } from "../../api/client";
import { useLoad } from "../../api/hooks";
import type { Changes } from "../../api/types";
import { plural, size } from "../../text/format";
import { Await } from "../../ui/states";

export function pathOf({ name }: { name: string }): string {
  return `logs/${encodeURIComponent(name)}`;
}

export interface Change {
  method: "POST" | "PATCH" | "DELETE";
  path: string;
  params?: Params;
  body?: object;
}

export function make<T>({ method, path, params = {}, body }: Change): Promise<T> {
  return send(method, path + queryString(params), body);
}

/** The stored events that it deletes or alters, in words; empty if there are none. */
export async function lossOf(change: Change): Promise<string> {
  const { changes } = await make<Changes>({ ...change, params: { ...change.params, dry_run: true } });
  const total = (key: "events" | "bytes") =>
    changes.reduce((sum, { deletes, alters }) => sum + ((deletes ?? alters)?.[key] ?? 0), 0);
  return total("events") ? `${plural(total("events"), "event")} (${size(total("bytes"))})` : "";
}

export function Loss({ change, words }: { change: Change; words(loss: string): string }) {
  const loaded = useLoad(change, () => lossOf(change));
  return <Await loaded={loaded}>{(loss) => <p>{words(loss)}</p>}</Await>;
}

export function deletion(loss: string): string {
  return loss ? `This deletes ${loss} for good.` : "It has no stored lines.";
}

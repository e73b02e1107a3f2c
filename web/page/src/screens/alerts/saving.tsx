/** What making an alert and saving a view have in common. */

import { useState } from "preact/hooks";
import { ApiError, queryString, send } from "../../api/client";
import type { Session } from "../../api/types";
import { Tick } from "../../ui/forms";

const FORCE_HINT = ". If it is meant so, add --force";

/** The start of a name in the log's project. */
export function projectPrefix(log: string, user: Session): string {
  const project = log.includes("/") ? log.split("/")[0] : log === "*" ? user.projects[0] : "";
  return project ? `${project}/` : "";
}

/** The server refuses what is likely a slip. After such a refusal, `overrule` is a box that accepts it. */
export function useSaving() {
  const [force, setForce] = useState<boolean>();
  function save<T>(method: "POST" | "PATCH", path: string, body: object): Promise<T> {
    return send<T>(method, path + queryString({ force }), body).catch((error: ApiError) => {
      if (!error.message.endsWith(FORCE_HINT)) throw error;
      setForce(false);
      throw new ApiError(error.message.replace(FORCE_HINT, ""), error.status);
    });
  }
  return { save, overrule: force !== undefined && <Tick label="It is meant so" checked={force} onChange={setForce} /> };
}

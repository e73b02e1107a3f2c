/** Who is signed in. The secret stays in a cookie that scripts cannot read. */

import { address, href, open, takeToken } from "./address";
import { ApiError, asApiError, get, send, sessionEvents } from "./api/client";
import type { Log, Session } from "./api/types";
import { Observable } from "./observable";

export type SessionState =
  { is: "unknown"; error?: ApiError } | { is: "out"; error?: ApiError } | { is: "in"; user: Session };

export const session = new Observable<SessionState>({ is: "unknown" });

sessionEvents.addEventListener("expired", () => {
  const error = new ApiError(
    "your session has ended: it expired, or its account was changed or removed; sign in again",
  );
  if (session.value.is === "in") session.set({ is: "out", error });
});

export function isOwner(user: Session): boolean {
  return user.role === "admin" && user.projects.length === 0;
}

/** A person may read more projects than they look after. */
export function looksAfter(user: Session, log: string): boolean {
  return isOwner(user) || (user.role === "admin" && user.projects.some((project) => log.startsWith(`${project}/`)));
}

export async function signIn(credentials: { name: string; password: string } | { token: string }) {
  const { token: _secret, ...user } = await send<Session & { token: string }>("POST", "session", credentials);
  if ("token" in credentials && Object.keys(address.value).length === 0) {
    const [only, ...others] = (await get<{ logs: Log[] }>("logs").catch(() => ({ logs: [] }))).logs;
    if (only && others.length === 0) open(href({ view: "tail", log: only.name }), "replace");
  }
  session.set({ is: "in", user });
}

export async function signOut() {
  await send("DELETE", "session");
  session.set({ is: "out" });
}

/** Signs in by the address's token if it has one, or else by the cookie. */
export async function resumeSession() {
  const token = takeToken();
  let refusal: ApiError | undefined;
  try {
    if (token !== null) return await signIn({ token });
  } catch (error) {
    refusal = asApiError(error);
  }
  try {
    session.set({ is: "in", user: await get<Session>("session") });
  } catch (thrown) {
    const error = asApiError(thrown);
    // 403: their groups give them nothing. 503: those cannot be confirmed. Either way, another account may do.
    const isRefused = error.status === 403 || (error.status === 503 && error.message.includes("groups"));
    if (isRefused) session.set({ is: "out", error });
    else session.set(error.status === 401 ? { is: "out", error: refusal } : { is: "unknown", error });
  }
}

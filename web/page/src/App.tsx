/** Chooses the screen that the session and the address call for. */

import type { ComponentType } from "preact";
import { useEffect, useErrorBoundary, useRef } from "preact/hooks";
import { address } from "./address";
import { asApiError, get } from "./api/client";
import { useLoad } from "./api/hooks";
import type { LogOverview, Session } from "./api/types";
import { EventScreen } from "./lines/EventDetail";
import { useObserved } from "./observable";
import { prefs } from "./prefs";
import { Account } from "./screens/Account";
import { AddLog } from "./screens/add/AddLog";
import { Admin } from "./screens/admin/Admin";
import { AlertEditor } from "./screens/alerts/AlertEditor";
import { Alerts } from "./screens/alerts/Alerts";
import { Contrast } from "./screens/Contrast";
import { Dashboard } from "./screens/Dashboard";
import { Fleet } from "./screens/Fleet";
import { Home } from "./screens/Home";
import { Mail } from "./screens/Mail";
import { Patterns } from "./screens/Patterns";
import { Report } from "./screens/report/Report";
import { SignIn } from "./screens/SignIn";
import { Search } from "./screens/search/Search";
import { TailScreen } from "./screens/TailScreen";
import { resumeSession, session } from "./session";
import { LogsContext } from "./shell/logs";
import { SideBar } from "./shell/SideBar";
import { Empty, Loading, Problem } from "./ui/states";

const HOME_POLL_MS = 3000;
const SIDE_BAR_POLL_MS = 30_000;

const SCREENS = new Map<string, ComponentType<{ user: Session }>>([
  ["home", Home],
  ["tail", TailScreen],
  ["search", Search],
  ["patterns", Patterns],
  ["contrast", Contrast],
  ["event", EventScreen],
  ["report", Report],
  ["mail", Mail],
  ["dashboard", Dashboard],
  ["alerts", Alerts],
  ["alert", AlertEditor],
  ["fleet", Fleet],
  ["account", Account],
  ["add", AddLog],
  ["admin", Admin],
]);
const ADMIN_VIEWS = ["add", "admin", "alert"];

function Screen({ view, user }: { view: string; user: Session }) {
  const [crash, retry] = useErrorBoundary(reportError);
  const Chosen = SCREENS.get(view);
  if (crash) return <Problem error={asApiError(crash)} retry={retry} />;
  if (Chosen && (user.role === "admin" || !ADMIN_VIEWS.includes(view))) return <Chosen user={user} />;
  return (
    <Empty icon="alert" title={Chosen ? "This screen is for admins" : "There is no such screen"}>
      <a href="./">Go to your logs</a>
    </Empty>
  );
}

function SignedIn({ user }: { user: Session }) {
  const { view = "home", log } = address.value;
  const overview = useLoad(
    null,
    (signal) => get<{ logs: LogOverview[]; warning?: string }>("overview", { compact: true }, signal),
    view === "home" ? HOME_POLL_MS : SIDE_BAR_POLL_MS,
  );
  const logs = { ...overview, data: overview.data?.logs, warning: overview.data?.warning };
  const lastView = useRef(view);
  useEffect(() => {
    if (view === "home" && lastView.current !== view) logs.reload();
    lastView.current = view;
    document.title = [log, view !== "home" && view, "logweir"].filter(Boolean).join(" · ");
  });
  return (
    <LogsContext.Provider value={logs}>
      <button type="button" class="skip" onClick={() => document.querySelector("main")?.focus()}>
        Skip to the content
      </button>
      <SideBar user={user} />
      <main tabIndex={-1}>
        <Screen key={view} view={view} user={user} />
      </main>
    </LogsContext.Provider>
  );
}

/** Everything below redraws when the address or a preference changes, so components read those directly. */
export function App() {
  const state = useObserved(session);
  useObserved(address);
  useObserved(prefs);
  if (state.is === "in") return <SignedIn key={state.user.name} user={state.user} />;
  return (
    <main class="gate">
      {state.is === "out" ? (
        <SignIn refusal={state.error} />
      ) : state.error ? (
        <Problem error={state.error} retry={resumeSession} />
      ) : (
        <Loading />
      )}
    </main>
  );
}

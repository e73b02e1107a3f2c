/** The way to every screen and log. On a phone it folds into a bar at the top. */

import { useEffect, useState } from "preact/hooks";
import { type Address, address, href } from "../address";
import { useAction } from "../api/hooks";
import type { LogOverview, Session, Supply } from "../api/types";
import { prefer, prefs, themeOf } from "../prefs";
import { signOut } from "../session";
import { verdictOf } from "../text/supply";
import { Icon, type IconName } from "../ui/Icon";
import { Problem } from "../ui/states";
import { isForeignZone, takeOwnZone } from "../zone";
import { byProject, isMail, shortName, useLogs, useSupply } from "./logs";

const SUPPLY_POLL_MS = 10_000;

function Link({ to, icon, title, current }: { to: Address; icon: IconName; title: string; current?: boolean }) {
  return (
    <a href={href(to)} aria-current={(current ?? to.view === address.value.view) ? "page" : undefined}>
      <Icon name={icon} />
      {title}
    </a>
  );
}

/** Its dot is green only while lines come and nothing keeps others from coming. */
function LogLink({ log, supply, view }: { log: LogOverview; supply?: Supply; view: string }) {
  const { tone, title } = verdictOf(supply && [supply]);
  const { view: shown = "", log: current } = address.value;
  const isCurrent = log.name === current && shown !== "admin" && shown !== "mail";
  return (
    <a href={href({ view, log: log.name })} title={supply && title} aria-current={isCurrent ? "page" : undefined}>
      <i class={`dot ${tone === "good" && !log.events_per_second ? "quiet" : tone}`} />
      <span class="clip">{shortName(log)}</span>
    </a>
  );
}

export function Brand() {
  return (
    <a class="brand" href="./">
      <img src="icon.svg" alt="" width="24" height="24" />
      logweir
    </a>
  );
}

export function SideBar({ user }: { user: Session }) {
  const { view, log: current = "*" } = address.value;
  const logs = useLogs().data ?? [];
  const supplies = new Map(useSupply("*", "", SUPPLY_POLL_MS).data?.logs.map((one) => [one.log, one]));
  const mail = logs.filter(isMail);
  const action = useAction();
  const [open, setOpen] = useState(false);
  useEffect(() => address.listen(() => setOpen(false)), []);
  const utc = prefs.value.utc && !isForeignZone();
  function switchZone() {
    prefer({ utc: !utc });
    return takeOwnZone();
  }
  const otherTheme = themeOf(prefs.value) === "dark" ? "light" : "dark";
  const logView = view === "search" || view === "report" ? view : "tail";

  return (
    <div class={`side${open ? " open" : ""}`}>
      <header>
        <Brand />
        <button
          type="button"
          class="bare narrow-only"
          aria-label="Menu"
          aria-expanded={open}
          onClick={() => setOpen(!open)}
        >
          <Icon name={open ? "close" : "menu"} />
        </button>
      </header>
      <nav aria-label="Screens">
        <Link to={{}} icon="logs" title="Home" />
        <Link
          to={{ view: "search", log: "*" }}
          icon="search"
          title="Search all"
          current={view === "search" && current === "*"}
        />
        {mail.length > 0 && (
          <Link to={{ view: "mail", log: mail.length > 1 ? "*" : mail[0]?.name }} icon="mail" title="Trace mail" />
        )}
        <Link to={{ view: "dashboard", since: "1h" }} icon="board" title="Dashboard" />
        <Link to={{ view: "alerts" }} icon="bell" title="Alerts" />
        <Link to={{ view: "fleet" }} icon="fleet" title="Fleet" />
        {user.role === "admin" && <Link to={{ view: "add" }} icon="plus" title="Add a log" />}
        {user.role === "admin" && <Link to={{ view: "admin" }} icon="admin" title="Admin" />}
      </nav>
      <nav aria-label="Logs" class="log-list">
        {byProject(logs).map(([project, members]) => (
          <div key={project}>
            <h2 class="clip">{project || "Logs"}</h2>
            {members.map((log) => (
              <LogLink key={log.name} log={log} supply={supplies.get(log.name)} view={logView} />
            ))}
          </div>
        ))}
      </nav>
      <Problem error={action.error} />
      <footer>
        <span class="clip" title={`${user.role} · logweir ${user.version} · ${user.store} store`}>
          <a href={href({ view: "account" })}>{user.name}</a>
        </span>
        <button
          type="button"
          class="bare"
          title="Show times in UTC"
          aria-pressed={utc}
          onClick={() => action.run(switchZone)}
        >
          UTC
        </button>
        <button
          type="button"
          class="bare"
          title={`Use the ${otherTheme} theme`}
          onClick={() => prefer({ theme: otherTheme })}
        >
          <Icon name="theme" />
        </button>
        <button type="button" class="bare" title="Sign out" onClick={() => action.run(signOut)}>
          <Icon name="out" />
        </button>
      </footer>
    </div>
  );
}

/** The head of the screens that read a log: which log, which screen, and the screen's own actions. */

import type { ComponentChildren } from "preact";
import { address, change, hrefTo } from "../address";
import { get } from "../api/client";
import { type Loaded, useAction, useLoad } from "../api/hooks";
import type { FieldList } from "../api/types";
import { ownZone, prefer, prefs } from "../prefs";
import { isMail, useLogs } from "../shell/logs";
import { narrowed, term } from "../text/query";
import { type Option, Options } from "../ui/forms";
import { Icon } from "../ui/Icon";
import { Tabs } from "../ui/parts";
import { isForeignZone, takeOwnZone, zone } from "../zone";

export function useFields(log: string): Loaded<FieldList> {
  return useLoad(log, (signal) => get("fields", { log, added: true }, signal));
}

function ForeignZone() {
  const { error, run } = useAction();
  const title = error?.message ?? `Times are in ${zone()}. Show them in ${ownZone()}`;
  return (
    <button type="button" class="foreign" title={title} onClick={() => run(takeOwnZone)}>
      <span class="clip">{zone()}</span>
      <Icon name="close" />
    </button>
  );
}

export function LogHead({ children }: { children?: ComponentChildren }) {
  const { view, log = "*", q = "", agent } = address.value;
  const logs = useLogs().data ?? [];
  const projects = new Set(logs.filter(({ name }) => name.includes("/")).map(({ project }) => `${project}/*`));
  const options: Option[] = [["*", "All logs"], ...[...projects, ...logs.map(({ name }) => name)].sort()];
  const hasMail =
    view === "mail" || logs.some((one) => isMail(one) && [one.name, `${one.project}/*`, "*"].includes(log));
  const tabs = ["Tail", "Search", "Patterns", "Contrast", "Report", ...(hasMail ? ["Mail"] : [])].map((title) => {
    const to = title.toLowerCase();
    // Only the tail has a picker of servers. Elsewhere its choice is part of the query.
    const narrowing = agent && (to === "tail" ? { agent } : { q: narrowed(q, term("@agent", agent)) });
    return { title, href: hrefTo(to, { log, ...narrowing }), current: to === view };
  });
  return (
    <header class="head">
      <h1>
        <select
          aria-label="Log"
          value={log}
          onInput={(event) => change({ log: event.currentTarget.value, at: "", agent: "" })}
        >
          <Options options={options} value={log} />
        </select>
      </h1>
      <Tabs label="Views of the log" tabs={tabs} />
      <div class="row">
        {isForeignZone() && <ForeignZone />}
        {children}
      </div>
    </header>
  );
}

export function WrapToggle({ pref }: { pref: "wrap" | "wrapMatches" }) {
  const wrap = prefs.value[pref];
  return (
    <button
      type="button"
      aria-label="Wrap"
      title="Wrap long lines"
      aria-pressed={wrap}
      onClick={() => prefer({ [pref]: !wrap })}
    >
      <Icon name="wrap" />
      <span class="wide-only">Wrap</span>
    </button>
  );
}

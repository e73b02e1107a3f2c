/** A project's saved views, over one range of time. It keeps itself up to date. */

import { address, change, hrefTo, scopeOf } from "../address";
import { get, send } from "../api/client";
import { useLoad } from "../api/hooks";
import type { SavedView, Session } from "../api/types";
import { TimePicker } from "../controls/TimePicker";
import { Confirm } from "../ui/Confirm";
import { Options } from "../ui/forms";
import { Sheet } from "../ui/parts";
import { Await, Empty } from "../ui/states";
import { Board, TimePanel, TopPanel } from "./report/panels";
import { questionOf } from "./report/question";

const REFRESH_MS = 15_000;
const TOP_MAX = 100;

function Panel({ view, user, changed }: { view: SavedView; user: Session; changed(): void }) {
  const { name, project, top: topCount, ascending, fill: _fill, metric: _metric, ...texts } = view;
  const asked = { ...texts, ascending: ascending ? "true" : "", top: String(topCount || TOP_MAX) };
  const scope = scopeOf({ ...address.value, log: view.log, q: view.q });
  // All time has no time before it.
  const question = questionOf(asked, (scope.since && view.compare) || "");
  const actions = (
    <>
      <a class="button bare" href={hrefTo("report", asked)} aria-label={`Open ${name}`}>
        Open
      </a>
      {user.role === "admin" && (
        <Confirm
          verb="Remove"
          what={name}
          action={() => send("DELETE", `views/${encodeURIComponent(name)}`).then(changed)}
        >
          <p>
            The view leaves the dashboard{view.metric && `, and the metric ${view.metric} ends`}. No line is deleted.
          </p>
        </Confirm>
      )}
    </>
  );
  const panel = { title: name.replace(`${project}/`, ""), scope, question, top: asked.top };
  return (
    <Board.Provider value={{ refreshMs: REFRESH_MS, actions }}>
      {view.by && !view.every ? <TopPanel {...panel} /> : <TimePanel {...panel} every={view.every} />}
    </Board.Provider>
  );
}

export function Dashboard({ user }: { user: Session }) {
  const loaded = useLoad(null, (signal) => get<{ views: SavedView[] }>("views", {}, signal), REFRESH_MS);
  const projects = [...new Set(loaded.data?.views.map(({ project }) => project))];
  const { project = projects[0] } = address.value;
  const shown = loaded.data?.views.filter((view) => view.project === project) ?? [];
  const actions = project && (
    <div class="row">
      <select aria-label="Project" value={project} onInput={(event) => change({ project: event.currentTarget.value })}>
        <Options options={projects} value={project} />
      </select>
      <TimePicker />
    </div>
  );
  return (
    <Sheet title="Dashboard" actions={actions}>
      <Await loaded={loaded}>
        {() =>
          shown.length ? (
            <div class="panels board">
              {shown.map((view) => (
                <Panel key={view.name} view={view} user={user} changed={loaded.reload} />
              ))}
            </div>
          ) : (
            <Empty icon="board" title="No saved views yet">
              <p>An admin adds one with “Save view”, in Search or Report.</p>
            </Empty>
          )
        }
      </Await>
    </Sheet>
  );
}

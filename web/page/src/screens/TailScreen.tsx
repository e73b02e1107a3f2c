/** A log as it is written: the last lines, then live. */

import { useEffect, useMemo } from "preact/hooks";
import { address, change, scopeOf } from "../address";
import { ApiError } from "../api/client";
import { LogHead, useFields, WrapToggle } from "../controls/LogHead";
import { PodPickers } from "../controls/PodPickers";
import { QueryBar } from "../controls/QueryBar";
import { WithDrawer } from "../lines/EventDetail";
import { Lines } from "../lines/Lines";
import { useObserved } from "../observable";
import { isShortcut } from "../shell/keys";
import { useSupply } from "../shell/logs";
import { Scroller } from "../tail/Scroller";
import { Tail, type TailState } from "../tail/tail";
import { plural } from "../text/format";
import { highlighter, term } from "../text/query";
import { command } from "../text/quote";
import { type Verdict, verdictOf } from "../text/supply";
import { CopyCommand } from "../ui/Copy";
import { Options } from "../ui/forms";
import { Icon } from "../ui/Icon";
import { Empty, Loading, Problem, Warnings } from "../ui/states";

const CONNECTIONS = {
  connecting: ["quiet", "Connecting"],
  reconnecting: ["warn", "Reconnecting"],
  refused: ["error", "Stopped"],
};

/** A working connection is "Live" only while agents can send. */
function ConnectionState({ state: { connection, following }, supply }: { state: TailState; supply: Verdict }) {
  const working = following ? [supply.tone, supply.title] : ["info", "Paused"];
  const [tone, title] = connection.is === "live" ? working : CONNECTIONS[connection.is];
  return (
    <span class={`connection ${tone}`} role="status">
      <i class={`dot ${tone}`} />
      {title}
    </span>
  );
}

function ServerPicker({ names, agent }: { names: string[]; agent: string }) {
  return (
    <select aria-label="Server" value={agent} onInput={(event) => change({ agent: event.currentTarget.value, at: "" })}>
      <Options options={[["", "All servers"], ...names]} value={agent} />
    </select>
  );
}

function History({ tail, state }: { tail: Tail; state: TailState }) {
  function older() {
    tail.pause();
    void tail.page("older");
  }
  return (
    <div class="edge">
      {state.atStart ? (
        "This is the oldest line kept."
      ) : (
        <button type="button" class="bare" onClick={older}>
          Older lines
        </button>
      )}
    </div>
  );
}

export function TailScreen() {
  const { agent = "", at } = address.value;
  const { log, q: typed } = scopeOf(address.value);
  const q = agent ? `${typed && `(${typed}) `}${term("@agent", agent)}` : typed;
  const tail = useMemo(() => new Tail({ log, q }), [log, q]);
  const state = useObserved(tail.state);
  const pattern = useMemo(() => highlighter(typed), [typed]);
  const fields = useFields(log);
  const supply = useSupply(log, agent);
  const verdict = verdictOf(supply.error ? [] : supply.data?.logs);
  const { connection, following, rows, unseen } = state;

  function resume() {
    change({ at: "" }, "replace");
    tail.follow();
  }
  useEffect(() => tail.start(), [tail]);
  useEffect(() => {
    const onKey = (event: KeyboardEvent) => event.key === "End" && isShortcut(event) && resume();
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  });

  const refusal = connection.is === "refused" ? connection.error : undefined;
  // With a server chosen, the typed query starts after a bracket.
  const shift = agent ? 1 : 0;
  const fault = useMemo(() => {
    const { at, message = "" } = refusal ?? {};
    return at && new ApiError(message, 400, { start: Math.max(0, at.start - shift), end: at.end - shift });
  }, [refusal, shift]);

  return (
    <>
      <LogHead>
        <ConnectionState state={state} supply={verdict} />
        <WrapToggle pref="wrap" />
        <CopyCommand text={command("tail", [log, q], { f: true })} />
      </LogHead>
      <div class="tools">
        <QueryBar label="Filter" fields={fields.data?.fields} error={fault} />
        <PodPickers log={log} agent={agent} />
        <ServerPicker names={supply.data?.agents ?? []} agent={agent} />
        <button
          type="button"
          disabled={rows.length === 0}
          aria-pressed={!following}
          onClick={following ? tail.pause : resume}
        >
          <Icon name="pause" />
          Pause
        </button>
      </div>
      {!fault && <Problem error={refusal} retry={tail.reconnect} />}
      {connection.is === "reconnecting" && (
        <Warnings texts={[`${connection.error.message}. The tail will go on from where it stopped.`]} />
      )}
      {connection.is === "live" && <Warnings texts={verdict.notices} />}
      <Warnings texts={state.warnings} />
      <Problem error={state.pageError} />
      <WithDrawer pattern={pattern}>
        <div class="pane">
          <Scroller tail={tail} state={state} held={Boolean(at)}>
            {rows.length > 0 && <History tail={tail} state={state} />}
            <Lines rows={rows} pattern={pattern} />
            {rows.length === 0 && connection.is === "connecting" && <Loading />}
            {rows.length === 0 && connection.is === "live" && (
              <Empty icon="logs" title={q ? "No line matches yet" : "No lines yet"}>
                {verdict.notices.length === 0 && <p>New ones appear here as they are written.</p>}
              </Empty>
            )}
          </Scroller>
          {!following && (
            <button type="button" class="primary resume" title="End" onClick={resume}>
              <Icon name="down" />
              Back to live{unseen > 0 && ` · ${plural(unseen, "new line")}`}
            </button>
          )}
        </div>
      </WithDrawer>
    </>
  );
}

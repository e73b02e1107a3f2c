/** The ways from a search or a report to an alert and to a dashboard. */

import { useState } from "preact/hooks";
import { address, href, open, type Scope } from "../../address";
import { get } from "../../api/client";
import { useLoad } from "../../api/hooks";
import type { SavedView, Session } from "../../api/types";
import { Dialog } from "../../ui/Confirm";
import { Field, useTexts } from "../../ui/forms";
import { Icon } from "../../ui/Icon";
import { Warnings } from "../../ui/states";
import type { Question } from "../report/question";
import { projectPrefix, useSaving } from "./saving";

interface Props {
  user: Session;
  scope: Scope;
  question?: Question;
}

function SaveView({ user, scope: { log, q, since, until, tz }, question = {}, onClose }: Props & { onClose(): void }) {
  const { texts, bind } = useTexts({ name: projectPrefix(log, user), metric: "" });
  const { save, overrule } = useSaving();
  const views = useLoad(null, (signal) => get<{ views: SavedView[] }>("views", {}, signal)).data?.views;
  const old = views?.find(({ name }) => name === texts.name.trim());
  const lost = old?.metric && old.metric !== texts.metric.trim() ? `, and ends its metric ${old.metric}` : "";
  const { every, top = "8" } = address.value;
  async function action() {
    const shape = { every, top: question.by ? Number(top) : 0, ascending: Boolean(question.ascending) };
    const body = { name: texts.name.trim(), log, q, ...question, ...shape, metric: texts.metric.trim() };
    const { project } = await save<SavedView>("POST", "views", body);
    open(href({ view: "dashboard", project, since, until, tz }));
  }
  return (
    <Dialog verb="Save" what="this view" isHarmless action={action} onClose={onClose}>
      <Field label="Name" required hint="PROJECT/NAME. It joins that project's dashboard." {...bind("name")} />
      <Field
        label="Metric"
        code
        placeholder="none; or shop_errors_total"
        hint="A counter of its events, for Prometheus."
        {...bind("metric")}
      />
      {old && <Warnings texts={[`This replaces the view ${old.name}${lost}.`]} />}
      {overrule}
    </Dialog>
  );
}

export function KeepActions(props: Props) {
  const { user, question = {} } = props;
  // The link of a notification has such a term, which would tie what is kept to that one window.
  const scope = { ...props.scope, q: props.scope.q.replace(/(^|\s)@arrived=\S+/g, "").trim() };
  const [saving, setSaving] = useState(false);
  if (user.role !== "admin") return null;
  const alert = href({ view: "alert", log: scope.log, q: scope.q, ...question, compare: "", sort: "", ascending: "" });
  return (
    <>
      <a class="button" href={alert} aria-label="Alert on this" title="Alert on this">
        <Icon name="bell" />
        <span class="wide-only keep">Alert on this</span>
      </a>
      <button type="button" aria-label="Save view" title="Save view" onClick={() => setSaving(true)}>
        <Icon name="board" />
        <span class="wide-only keep">Save view</span>
      </button>
      {saving && <SaveView {...props} scope={scope} onClose={() => setSaving(false)} />}
    </>
  );
}

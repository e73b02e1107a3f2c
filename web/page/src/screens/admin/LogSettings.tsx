/** Changing a log's settings, and applying them to what is stored. */

import { useState } from "preact/hooks";
import { change, href } from "../../address";
import type { Log, Warned } from "../../api/types";
import { SettingFields } from "../../controls/SettingFields";
import { plural } from "../../text/format";
import * as settings from "../../text/settings";
import { Confirm, Dialog } from "../../ui/Confirm";
import { Form, useTexts } from "../../ui/forms";
import { Card } from "../../ui/parts";
import { Warnings } from "../../ui/states";
import { type Change, deletion, Loss, lossOf, make, pathOf } from "./loss";

export interface Saved extends Warned {
  name: string;
  /** Whether the stored lines were read with other settings than new ones will be. */
  isStale: boolean;
  /** How many have just been reindexed. */
  events?: number;
}

/** A rule stands for a log for each value of the placeholder in its name. */
export function isRule({ name }: { name: string }): boolean {
  return name.includes("{");
}

export function Editor({ log, onSaved }: { log: Log; onSaved(saved: Saved): void }) {
  const [before] = useState(() => settings.textsOf(log));
  const { texts, bind } = useTexts(before);
  const [asked, setAsked] = useState<{ edit: Change; loss: string }>();
  const close = () => change({ log: "" });
  function done(saved: Saved) {
    onSaved(saved);
    close();
  }
  async function save(edit: Change) {
    const { warnings } = await make<Warned>(edit);
    done({ name: log.name, warnings, isStale: settings.READING.some(({ key }) => key in (edit.body ?? {})) });
  }
  async function saveOrAsk() {
    const edit: Change = { method: "PATCH", path: pathOf(log), body: settings.changedSettings(texts, before) };
    const loss = await lossOf(edit);
    if (loss) setAsked({ edit, loss });
    else await save(edit);
  }
  return (
    <Card title={`Settings of ${log.name}`} actions={!isRule(log) && <Reindex name={log.name} onDone={done} />}>
      <Form class="padded" submit="Save" action={saveOrAsk} onCancel={close}>
        <h3>Collecting</h3>
        <SettingFields settings={[...settings.collecting(log), ...settings.COLLECTING_DETAILS]} bind={bind} />
        <h3>Parsing</h3>
        <SettingFields settings={[...settings.FORMAT, ...settings.FORMAT_DETAILS]} bind={bind} />
      </Form>
      {asked && (
        <Dialog
          verb="Delete"
          what={`lines of ${log.name}`}
          action={() => save(asked.edit)}
          onClose={() => setAsked(undefined)}
        >
          <p>The new limit is below what is stored. {deletion(asked.loss)}</p>
        </Dialog>
      )}
    </Card>
  );
}

function alteration(loss: string): string {
  return loss ? `What new masks and drops take from ${loss} is gone for good.` : "No text is lost.";
}

function Reindex({ name, onDone }: { name: string; onDone(saved: Saved): void }) {
  const reindex: Change = { method: "POST", path: `${pathOf({ name })}/reindex` };
  const action = async () => onDone({ name, isStale: false, ...(await make<Warned & { events: number }>(reindex)) });
  return (
    <Confirm verb="Reindex" what={name} action={action}>
      <p>
        Every stored line is written again with the saved settings. That takes a while for a large log, and collection
        goes on.
      </p>
      <Loss change={reindex} words={alteration} />
    </Confirm>
  );
}

export function AfterSaving({ saved, onSaved }: { saved: Saved; onSaved(saved: Saved): void }) {
  const { name, isStale, events, warnings } = saved;
  return (
    <>
      <Warnings texts={warnings} />
      {events !== undefined && (
        <div class="notice good" role="status">
          <span>
            Reindexed {plural(events, "event")} of {name}.
          </span>
        </div>
      )}
      {isStale && (
        <div class="notice info" role="status">
          <span>
            Saved. The stored lines of {name} are read with the new settings too, and lose their times and fields if
            those do not fit: <a href={href({ view: "search", log: name })}>look at them</a>. Until they are reindexed,
            searches are slower, and masked text stays on disk.
          </span>
          {!isRule(saved) && <Reindex name={name} onDone={onSaved} />}
        </div>
      )}
    </>
  );
}

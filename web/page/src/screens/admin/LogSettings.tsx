/** Changing a log's settings, and applying them to what is stored. */

import { useState } from "preact/hooks";
import { change } from "../../address";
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
}

export function Editor({ log, onSaved }: { log: Log; onSaved(saved: Saved): void }) {
  const [before] = useState(() => settings.textsOf(log));
  const { texts, bind } = useTexts(before);
  const [asked, setAsked] = useState<{ edit: Change; loss: string }>();
  const close = () => change({ log: "" });
  async function save(edit: Change) {
    const { warnings } = await make<Warned>(edit);
    onSaved({ name: log.name, warnings, isStale: settings.READING.some(({ key }) => key in (edit.body ?? {})) });
    close();
  }
  async function saveOrAsk() {
    const edit: Change = { method: "PATCH", path: pathOf(log), body: settings.changedSettings(texts, before) };
    const loss = await lossOf(edit);
    if (loss) setAsked({ edit, loss });
    else await save(edit);
  }
  return (
    <Card title={`Settings of ${log.name}`}>
      <Form class="padded" submit="Save" action={saveOrAsk} onCancel={close}>
        <h3>Collecting</h3>
        <SettingFields settings={[...settings.COLLECTING, ...settings.COLLECTING_DETAILS]} bind={bind} />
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

export function AfterSaving({ saved }: { saved: Saved }) {
  const [done, setDone] = useState<Warned & { events: number }>();
  const reindex: Change = { method: "POST", path: `${pathOf(saved)}/reindex` };
  return (
    <>
      <Warnings texts={(done ?? saved).warnings} />
      {saved.isStale && (
        <div class="notice info" role="status">
          {done ? (
            <span>
              Reindexed {plural(done.events, "event")} of {saved.name}.
            </span>
          ) : (
            <>
              <span>
                Saved. The stored lines of {saved.name} were indexed with the old settings, and are slower to search
                until they are reindexed.
              </span>
              <Confirm verb="Reindex" what={saved.name} action={async () => setDone(await make(reindex))}>
                <p>Every stored line is written again, which takes a while for a large log. Collection goes on.</p>
                <Loss change={reindex} words={alteration} />
              </Confirm>
            </>
          )}
        </div>
      )}
    </>
  );
}

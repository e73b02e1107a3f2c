/** The command that joins an agent, and the invite that it needs. */

import { ApiError, send } from "../../api/client";
import type { Session, Warned } from "../../api/types";
import { Observable, useObserved } from "../../observable";
import { isOwner, session } from "../../session";
import { shellWord } from "../../text/quote";
import { label } from "../../text/settings";
import { toSecond } from "../../text/time";
import { Snippet } from "../../ui/Copy";
import { Field, Form, useTexts } from "../../ui/forms";
import { Warnings } from "../../ui/states";
import { zone } from "../../zone";

/** It outlives the screen, which changes when the first agent connects, but not the session. */
const latest = new Observable<({ invite: string; expires: string } & Warned) | undefined>(undefined);
session.listen(() => latest.set(undefined));

function loopbackWarnings(invite: string): string[] {
  const [, master = ""] = invite.split(",");
  if (!/^(127\.|localhost:|\[::1\])/.test(master)) return [];
  return [
    `This invite names ${master}, so it works only on the server's own machine. For other machines, start the server with --grpc 0.0.0.0:7041 --advertise HOST:7041, and create another.`,
  ];
}

export function JoinAgent({ user, journal }: { user: Session; journal?: boolean }) {
  const made = useObserved(latest);
  const { texts, bind } = useTexts({ uses: "", expires: "7d", projects: "", labels: "" });
  async function invite() {
    if (!/^\d{0,9}$/.test(texts.uses.trim()))
      throw new ApiError("“Uses” takes a whole number of up to nine digits, or nothing for any number");
    const uses = texts.uses.trim() ? Number(texts.uses) : undefined;
    const words = (text: string) => text.split(/[\s,]+/).filter(Boolean);
    const [projects, labels] = [words(texts.projects), Object.fromEntries(words(texts.labels).map(label))];
    latest.set(await send("POST", "invites", { uses, expires: texts.expires.trim() || undefined, projects, labels }));
  }
  return (
    <div class="padded stack">
      <p>
        Run this on each server. The agent reads only below the folders that <code>--allow</code> names
        {journal && (
          <>
            , and the journal. For an agent that runs already, add <code>--journal</code> and restart it
          </>
        )}
        .
      </p>
      <Snippet
        text={`logweir-agent --state /var/lib/logweir-agent --allow /var/log ${journal ? "--journal " : ""}--join ${shellWord(made?.invite ?? "INVITE")}`}
      />
      {made && <p class="muted">The invite is shown only now, and works until {toSecond(made.expires, zone())}.</p>}
      {made && <Warnings texts={[...loopbackWarnings(made.invite), ...(made.warnings ?? [])]} />}
      {isOwner(user) ? (
        <Form class="inline" submit="Create an invite" action={invite}>
          <Field label="Uses" placeholder="any number" {...bind("uses")} />
          <Field label="Expires after" {...bind("expires")} />
          <Field label="Only for projects" placeholder="no limit" {...bind("projects")} />
          <Field label="Fixed labels" placeholder="the agent's own" {...bind("labels")} />
        </Form>
      ) : (
        <p class="muted">Ask an admin of all projects for the invite.</p>
      )}
    </div>
  );
}

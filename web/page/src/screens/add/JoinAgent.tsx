/** The command that joins an agent, and the invite that it needs. */

import { useState } from "preact/hooks";
import { ApiError, send } from "../../api/client";
import type { Session } from "../../api/types";
import { prefs } from "../../prefs";
import { isOwner } from "../../session";
import { toSecond } from "../../text/format";
import { shellWord } from "../../text/quote";
import { Snippet } from "../../ui/Copy";
import { Field, Form, useTexts } from "../../ui/forms";

export function JoinAgent({ user }: { user: Session }) {
  const [made, setMade] = useState<{ invite: string; expires: string }>();
  const { texts, bind } = useTexts({ uses: "", expires: "7d" });
  async function invite() {
    if (!/^\d*$/.test(texts.uses.trim()))
      throw new ApiError("uses is not a number; write digits, or nothing for any number");
    const uses = texts.uses.trim() ? Number(texts.uses) : undefined;
    setMade(await send("POST", "invites", { uses, expires: texts.expires.trim() || undefined }));
  }
  return (
    <div class="padded stack">
      <p>
        Run this on each server. The agent reads only below the folders that <code>--allow</code> names.
      </p>
      <Snippet
        text={`logweir-agent --state /var/lib/logweir-agent --allow /var/log --join ${shellWord(made?.invite ?? "INVITE")}`}
      />
      {made && (
        <p class="muted">The invite is shown only now, and works until {toSecond(made.expires, prefs.value.utc)}.</p>
      )}
      {isOwner(user) ? (
        <Form class="inline" submit="Create an invite" action={invite}>
          <Field label="Uses" placeholder="any number" {...bind("uses")} />
          <Field label="Expires after" {...bind("expires")} />
        </Form>
      ) : (
        <p class="muted">Ask an admin of all projects for the invite.</p>
      )}
    </div>
  );
}

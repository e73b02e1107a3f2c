/** The folders that an agent may read, one at a time. */

import { hrefWith } from "../../address";
import { get } from "../../api/client";
import { useLoad } from "../../api/hooks";
import type { Agent, Entry } from "../../api/types";
import { size } from "../../text/format";
import { visible } from "../../text/segments";
import { ago } from "../../text/time";
import { Icon } from "../../ui/Icon";
import { Await } from "../../ui/states";

/** The folders from the allowed one down to `folder`. */
function trail({ allow }: Agent, folder: string): { name: string; path: string }[] {
  const root =
    allow.map((path) => path.replace(/\/$/, "")).find((path) => `${folder}/`.startsWith(`${path}/`)) ?? folder;
  const names = folder.slice(root.length).split("/").filter(Boolean);
  const below = names.map((name, index) => ({ name, path: [root, ...names.slice(0, index + 1)].join("/") }));
  return folder ? [{ name: root || "/", path: root || "/" }, ...below] : [];
}

export function Browser({ agent, folder, file }: { agent: Agent; folder: string; file: string }) {
  const loaded = useLoad([agent.name, folder], (signal) =>
    get<{ entries: Entry[]; more: boolean }>("browse", { agent: agent.name, path: folder }, signal),
  );
  const to = (changes: { folder?: string; file?: string }) => hrefWith({ agent: agent.name, file: "", ...changes });
  return (
    <div class="browser">
      <nav class="trail" aria-label="Folder">
        {[{ name: "Allowed folders", path: "" }, ...trail(agent, folder)].map(({ name, path }) => (
          <a key={path} href={to({ folder: path })}>
            {visible(name)}
          </a>
        ))}
      </nav>
      <Await loaded={loaded}>
        {({ entries, more }) => (
          <ul aria-label="Files">
            {entries.map((entry) => (
              <li key={entry.path}>
                <a
                  href={to({ [entry.folder ? "folder" : "file"]: entry.path })}
                  aria-current={entry.path === file || undefined}
                >
                  <Icon name={entry.folder ? "folder" : "file"} />
                  <span class="clip">{visible(folder ? entry.name : entry.path)}</span>
                  {!entry.folder && <small>{`${size(entry.size)} · ${ago(entry.modified)}`}</small>}
                </a>
              </li>
            ))}
            {entries.length === 0 && <li class="edge">This folder is empty.</li>}
            {more && <li class="edge">There are more. Choose any file, then edit its path.</li>}
          </ul>
        )}
      </Await>
    </div>
  );
}

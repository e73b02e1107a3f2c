/** What a screen shows when it has no answer, or one with doubts. */

import type { ComponentChildren } from "preact";
import type { ApiError } from "../api/client";
import type { Loaded } from "../api/hooks";
import { inPageWords } from "../text/cures";
import { visible } from "../text/segments";
import { Icon, type IconName } from "./Icon";

export function Loading() {
  return (
    <div class="loading" role="status" aria-label="Loading">
      <i />
      <i />
      <i />
    </div>
  );
}

export function Empty({ icon, title, children }: { icon: IconName; title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Problem({ error, retry }: { error?: ApiError; retry?: () => void }) {
  if (!error) return null;
  return (
    <div class="notice error" role="alert">
      <Icon name="alert" />
      <span>{visible(inPageWords(error.message))}</span>
      {retry && (
        <button type="button" onClick={retry}>
          Try again
        </button>
      )}
    </div>
  );
}

export function Warnings({ texts = [] }: { texts?: string[] }) {
  return (
    <>
      {[...new Set(texts)].map((text) => (
        <div key={text} class="notice warn" role="status">
          <Icon name="alert" />
          <span>{visible(inPageWords(text))}</span>
        </div>
      ))}
    </>
  );
}

/** Draws a request: its wait, its failure, its answer. */
export function Await<T>({ loaded, children }: { loaded: Loaded<T>; children: (data: T) => ComponentChildren }) {
  return (
    <>
      <Problem error={loaded.error} retry={loaded.reload} />
      {loaded.data === undefined ? !loaded.error && <Loading /> : children(loaded.data)}
    </>
  );
}

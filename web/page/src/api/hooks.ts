/** Requests as component state. */

import { useEffect, useState } from "preact/hooks";
import { type ApiError, asApiError } from "./client";

export interface Loaded<T> {
  data?: T;
  error?: ApiError;
  reload(): void;
}

/** Runs `load` whenever `key` changes, and again `pollMs` after each answer while the tab is visible. */
export function useLoad<T>(key: unknown, load: (signal: AbortSignal) => Promise<T>, pollMs?: number): Loaded<T> {
  const id = JSON.stringify(key);
  const [state, setState] = useState<{ id?: string; data?: T; error?: ApiError }>({});
  const [round, setRound] = useState(0);
  const reload = () => setRound((round) => round + 1);

  useEffect(() => {
    const abort = new AbortController();
    let timer: number | undefined;
    const poll = () => {
      if (pollMs) timer = window.setTimeout(() => (document.hidden ? poll() : reload()), pollMs);
    };
    const settle = (result: { data?: T; error?: ApiError }) => {
      if (abort.signal.aborted) return;
      // A failed refresh keeps the last answer on the screen.
      setState((old) => ({ id, data: old.id === id ? old.data : undefined, ...result }));
      poll();
    };
    load(abort.signal).then(
      (data) => settle({ data }),
      (error) => settle({ error: asApiError(error) }),
    );
    return () => {
      abort.abort();
      clearTimeout(timer);
    };
  }, [id, round]);

  return state.id === id ? { data: state.data, error: state.error, reload } : { reload };
}

/** The progress and failure of something that the user asked for. */
export function useAction() {
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<ApiError>();
  async function run(action: () => Promise<unknown>) {
    setBusy(true);
    setError(undefined);
    await action().catch((error) => setError(asApiError(error)));
    setBusy(false);
  }
  return { busy, error, run };
}

/** `value`, once it has stayed the same for `delayMs`. */
export function useSettled(value: string, delayMs: number): string {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), delayMs);
    return () => clearTimeout(timer);
  }, [value, delayMs]);
  return settled;
}

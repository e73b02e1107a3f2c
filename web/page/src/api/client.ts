/** Requests to the API: JSON answers, and streams of one JSON object a line. */

import type { Control, End } from "./types";

export type Params = Record<string, string | number | boolean | null | undefined>;

export class ApiError extends Error {
  constructor(
    message: string,
    /** The HTTP status, or 0 if the connection failed. */
    readonly status = 0,
    /** The faulty part of the query, in code points. */
    readonly at?: { start: number; end: number },
  ) {
    super(message);
  }
}

/** Fires "expired" when the server stops accepting the session. */
export const sessionEvents = new EventTarget();

/** Empty values are left out. */
export function queryString(params: Params): string {
  const given = Object.entries(params).filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given.map(([key, value]) => [key, String(value)]))}` : "";
}

export function apiUrl(path: string, params: Params = {}): string {
  return `api/v1/${path}${queryString(params)}`;
}

function unreachable(): never {
  throw new ApiError("cannot reach the server; check that it is running and that you are online");
}

async function request(url: string, init: RequestInit): Promise<Response> {
  const response = await fetch(url, { ...init, cache: "no-store" }).catch(unreachable);
  if (response.ok) return response;
  if (response.status === 401) sessionEvents.dispatchEvent(new Event("expired"));
  // A proxy in front of the server answers in its own words, not in JSON.
  const body = await response.json().catch(() => ({}));
  throw new ApiError(body.error ?? `the server answered ${response.status}; try again`, response.status, body.at);
}

export async function get<T>(path: string, params?: Params, signal?: AbortSignal): Promise<T> {
  return (await request(apiUrl(path, params), { signal })).json();
}

export async function send<T>(
  method: "POST" | "PATCH" | "DELETE",
  path: string,
  body?: object,
  signal?: AbortSignal,
): Promise<T> {
  const headers = { "X-Logweir": "1", "Content-Type": "application/json" };
  return (await request(apiUrl(path), { method, headers, body: JSON.stringify(body), signal })).json();
}

/** Yields a stream's whole lines as they come, a network chunk at a time. Leaving early closes it. */
export async function* stream<T>(path: string, params: Params, signal: AbortSignal): AsyncGenerator<(T | Control)[]> {
  const reader = (await request(apiUrl(path, params), { signal })).body?.getReader() ?? unreachable();
  const decoder = new TextDecoder();
  let unfinished = "";
  try {
    for (;;) {
      const { value, done } = await reader.read().catch(unreachable);
      if (done) return;
      const lines = decoder.decode(value, { stream: true }).split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? "";
      yield lines.map((line) => JSON.parse(line));
    }
  } finally {
    reader.cancel().catch(() => {});
  }
}

export interface Answer<T> extends End {
  items: T[];
  warnings: string[];
}

/** Reads a finite stream, or its first `itemsMax` items. One that is cut short is an error, never an answer. */
export async function collect<T extends object>(
  path: string,
  params: Params,
  signal: AbortSignal,
  itemsMax = Number.POSITIVE_INFINITY,
): Promise<Answer<T>> {
  const items: T[] = [];
  const warnings: string[] = [];
  for await (const lines of stream<T>(path, params, signal)) {
    for (const line of lines) {
      if ("end" in line) return { ...line.end, items, warnings };
      if ("error" in line) throw new ApiError(line.error);
      if ("warning" in line) warnings.push(line.warning);
      else if ("live" in line) continue;
      else if (items.length === itemsMax) return { more: true, cursor: null, items, warnings };
      else items.push(line);
    }
  }
  throw new ApiError("the answer was cut short; try again");
}

export function asApiError(error: unknown): ApiError {
  return error instanceof ApiError ? error : new ApiError(String(error));
}

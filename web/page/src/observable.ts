/** A value that lives outside components, and redraws those that use it. */

import { useLayoutEffect, useState } from "preact/hooks";

export class Observable<T> {
  private listeners = new Set<() => void>();

  constructor(public value: T) {}

  set(value: T) {
    this.value = value;
    for (const listener of this.listeners) listener();
  }

  listen(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }
}

export function useObserved<T>(observable: Observable<T>): T {
  const [, setSeen] = useState(observable.value);
  useLayoutEffect(() => {
    setSeen(observable.value);
    return observable.listen(() => setSeen(observable.value));
  }, [observable]);
  return observable.value;
}

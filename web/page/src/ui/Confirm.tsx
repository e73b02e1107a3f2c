/** Dialogs, mostly to ask before something that cannot be undone. */

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Form } from "./forms";

interface Question {
  verb: string;
  what: string;
  action(): Promise<unknown>;
  onClose?(): void;
  /** It asks for details, not for leave. */
  isHarmless?: boolean;
  children: ComponentChildren;
}

/** It is open for as long as it is drawn. */
export function Dialog({ verb, what, action, onClose, isHarmless, children }: Question) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const close = () => dialog.current?.close();
  const title = `${verb} ${what}${isHarmless ? "" : "?"}`;
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <Form danger={!isHarmless} submit={verb} onCancel={close} action={() => action().then(close)}>
        <h2>{title}</h2>
        {children}
      </Form>
    </dialog>
  );
}

/** A button that opens such a dialog. */
export function Confirm(question: Question) {
  const { verb, what, onClose, isHarmless } = question;
  const [asking, setAsking] = useState(false);
  function close() {
    setAsking(false);
    onClose?.();
  }
  return (
    <>
      <button
        type="button"
        class={isHarmless ? undefined : "risky"}
        aria-label={`${verb} ${what}`}
        onClick={() => setAsking(true)}
      >
        {verb}
      </button>
      {asking && <Dialog {...question} onClose={close} />}
    </>
  );
}

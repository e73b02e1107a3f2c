/** Putting text on the clipboard. */

import { useEffect, useState } from "preact/hooks";
import { Icon, type IconName } from "./Icon";

const THANKS_MS = 1500;

export function Copy({ text, label = "Copy", icon = "copy" }: { text: string; label?: string; icon?: IconName }) {
  const [done, setDone] = useState(false);
  useEffect(() => {
    const timer = done ? setTimeout(() => setDone(false), THANKS_MS) : undefined;
    return () => clearTimeout(timer);
  }, [done]);

  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      setDone(true);
    } catch {
      // Browsers keep the clipboard from pages on plain HTTP.
      prompt("Copy this:", text);
    }
  }
  return (
    <button type="button" onClick={copy} title={label} aria-label={label}>
      <Icon name={done ? "check" : icon} />
      <span class="wide-only">{label}</span>
    </button>
  );
}

export function CopyCommand({ text }: { text: string }) {
  return <Copy text={text} label="Copy as command" icon="command" />;
}

/** Text that is shown in order to be copied: a command or a secret. */
export function Snippet({ text }: { text: string }) {
  return (
    <div class="snippet">
      <code>{text}</code>
      <Copy text={text} />
    </div>
  );
}

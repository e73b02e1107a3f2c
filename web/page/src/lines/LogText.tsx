/** Log text with its colours and matches. It only ever becomes text nodes. */

import { segments } from "../text/segments";

export function LogText({ text, pattern }: { text: string; pattern?: RegExp }) {
  return (
    <>
      {segments(text, pattern).map(({ text, classes, rgb, match }) => {
        if (match) return <mark>{text}</mark>;
        if (!classes) return text;
        return (
          <span class={classes} style={rgb ? { "--rgb": `rgb(${rgb})` } : undefined}>
            {text}
          </span>
        );
      })}
    </>
  );
}

/** Cuts log text into pieces that each have one look: ANSI colours, and the query's matches. */

import Anser from "anser";

/** Past this, the rest of a line is one plain piece, so that no line can flood the document. */
const SEGMENTS_MAX = 400;
/** Matches are sought in a stretch of this length at a time, and may reach into the next. */
const STRETCH_CHARS = 4000;
/** A pattern that backtracks gets no further stretch of a line after this long. */
const MATCHING_MS_MAX = 50;
const SHOWN_DECORATIONS = ["bold", "dim", "italic", "underline"];

export interface Segment {
  text: string;
  classes?: string;
  /** "r, g, b", for a colour outside the sixteen that the theme defines. */
  rgb?: string;
  match?: boolean;
}

/** Makes control characters visible, and those that reorder text, so that a line cannot pass for another. */
export function visible(text: string): string {
  return text.replace(/\r\n|[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu, (char) => {
    const code = char.charCodeAt(0);
    if (char === "\r\n") return "\n";
    return code < 32 ? String.fromCharCode(0x2400 + code) : `‹U+${code.toString(16).toUpperCase().padStart(4, "0")}›`;
  });
}

function paletteRgb(index: number): string {
  const cube = (step: number) => (step ? 55 + 40 * step : 0);
  const grey = 8 + 10 * (index - 232);
  const steps = [36, 6, 1].map((place) => Math.floor((index - 16) / place) % 6);
  return (index >= 232 ? [grey, grey, grey] : steps.map(cube)).join(", ");
}

/** Leaves only the escapes that Anser reads right: it would swallow the text after others. Those are shown. */
function withPlainEscapes(text: string): string {
  const withSemicolons = (code: string) => {
    const [kind, mode, ...values] = code.split(":");
    return kind === "38" && mode
      ? [kind, mode, ...values.slice(mode === "2" ? -3 : 0)].join(";")
      : mode === undefined
        ? code
        : "";
  };
  // biome-ignore lint/suspicious/noControlCharactersInRegex: it looks for the escape character
  return text.replace(/\x1b(?:\[([\d;:]*)m|(\[\d?K))?/g, (all, codes?: string, erase?: string) => {
    if (codes === undefined) return erase ? "" : visible(all);
    const plain = codes.split(";").map(withSemicolons).filter(Boolean).join(";");
    return codes && !plain ? "" : `\x1b[${plain}m`;
  });
}

/** Backgrounds and concealment are ignored: a line must not be able to hide its own text. */
function coloured(text: string): Segment[] {
  if (!text.includes("\x1b[")) return [{ text }];
  return Anser.ansiToJson(withPlainEscapes(text), { use_classes: true, remove_empty: true }).map((piece) => {
    const palette = /^ansi-palette-(\d+)$/.exec(piece.fg)?.[1];
    const rgb = palette ? paletteRgb(Number(palette)) : piece.fg === "ansi-truecolor" ? piece.fg_truecolor : undefined;
    const decorations = piece.decorations.filter((name) => SHOWN_DECORATIONS.includes(name));
    const colour = rgb ? "ansi-rgb" : piece.fg?.replace("bright-", "");
    return { text: piece.content, rgb, classes: [colour, ...decorations.map((name) => `ansi-${name}`)].join(" ") };
  });
}

function* matches(text: string, pattern: RegExp): Generator<RegExpExecArray> {
  const deadlineMs = performance.now() + MATCHING_MS_MAX;
  const finder = new RegExp(pattern);
  for (let start = 0; start < text.length && performance.now() < deadlineMs; ) {
    const end = start + STRETCH_CHARS;
    finder.lastIndex = start;
    start = end;
    for (const match of text.slice(0, end + STRETCH_CHARS / 4).matchAll(finder)) {
      if (match.index >= end) break;
      start = Math.max(start, match.index + match[0].length);
      yield match;
    }
  }
}

function marked(segment: Segment, pattern: RegExp): Segment[] {
  const pieces: Segment[] = [];
  let done = 0;
  for (const { 0: text, index } of matches(segment.text, pattern)) {
    if (!text) continue;
    pieces.push({ ...segment, text: segment.text.slice(done, index) }, { ...segment, text, match: true });
    done = index + text.length;
  }
  return [...pieces, { ...segment, text: segment.text.slice(done) }].filter((piece) => piece.text);
}

export function segments(text: string, pattern?: RegExp): Segment[] {
  const pieces = coloured(text).flatMap((segment) => (pattern ? marked(segment, pattern) : segment));
  const rest = pieces.splice(SEGMENTS_MAX);
  if (rest.length) pieces.push({ text: rest.map((piece) => piece.text).join("") });
  return pieces.map((piece) => ({ ...piece, text: visible(piece.text) }));
}

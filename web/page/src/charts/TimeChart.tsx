/** Stacked bars or lines over time. Dragging across it, or clicking a bar, narrows the address's range. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { address, change } from "../address";
import { useObserved } from "../observable";
import { prefs } from "../prefs";
import { compact, number, plural } from "../text/format";
import { visible } from "../text/segments";
import { instant, stamp, toSecond } from "../text/time";
import { zone } from "../zone";
import { barSpan, type Plot, type Span } from "./series";

const DRAG_PX_MIN = 5;
const BAR_SHARE = 0.86;
const DAY_MS = 86_400_000;

/** What a drag or a click does instead of zooming, and the stretch that it has chosen; NaN for an open end. */
export interface Choice {
  hint: string;
  fromMs: number;
  toMs: number;
  take(from: string, to: string): void;
}

interface Props {
  plot: Plot;
  label: string;
  heightPx: number;
  lines?: boolean;
  choice?: Choice;
  /** It is of no range in the address, so dragging does nothing. */
  still?: boolean;
}

function choose({ fromMs, toMs }: Span, choice?: Choice) {
  if (!(fromMs < toMs)) return;
  const [since, until] = [instant(fromMs), instant(toMs)];
  if (choice) choice.take(since, until);
  else change({ since, until });
}

/** Shades the chosen stretch. */
function shade(chart: uPlot, { fromMs, toMs }: Choice, colour: string) {
  if (!fromMs && !toMs) return;
  const { left, top, width, height } = chart.bbox;
  const x = (ms: number, open: number) =>
    ms ? Math.min(left + width, Math.max(left, chart.valToPos(ms, "x", true))) : open;
  chart.ctx.fillStyle = colour;
  chart.ctx.fillRect(x(fromMs, left), top, x(toMs, left + width) - x(fromMs, left), height);
}

function tickLabels(ticksMs: number[], stepMs: number, zone: string): string[] {
  let lastDay = "";
  return ticksMs.map((tickMs) => {
    const [day = "", time = ""] = stamp(tickMs, zone).split(" ");
    const below = day === lastDay ? "" : `\n${day}`;
    lastDay = day;
    return stepMs >= DAY_MS ? day : time.slice(0, stepMs < 60_000 ? 8 : 5) + below;
  });
}

/** Each series on top of those before it, the tallest first so that the lower ones are painted over it. */
function stacked({ series, startsMs }: Plot): Plot["series"] {
  let sums = startsMs.map(() => 0);
  const piled = series.map((one) => {
    sums = sums.map((sum, slot) => sum + (one.values[slot] ?? 0));
    return { ...one, values: sums.map((sum, slot) => (one.values[slot] ? sum : null)) };
  });
  return piled.reverse();
}

function draw(
  box: HTMLElement,
  { plot, heightPx, lines, choice, still }: Props,
  zone: string,
  onHover: (slot?: number) => void,
) {
  // A canvas cannot read the style sheet's variables, so the browser resolves them on the box.
  const colour = (name: string) => {
    box.style.color = `var(--${name})`;
    return getComputedStyle(box).color;
  };
  const { startsMs, stepMs } = plot;
  const firstMs = startsMs[0] ?? 0;
  const drawn = lines ? plot.series : stacked(plot);
  const [text, rule] = [colour("muted"), colour("rule")];
  const axis = { stroke: text, font: `11px ${getComputedStyle(box).fontFamily}`, ticks: { show: false } };
  // uPlot makes all bars as narrow as the closest two are, and where the clocks change, two may all but meet.
  const isEven = startsMs.every((ms, slot) => ms === firstMs + slot * stepMs);
  const disp = {
    x0: { unit: 1, values: () => startsMs.map((ms) => ms + (stepMs * (1 - BAR_SHARE)) / 2) },
    size: { unit: 1, values: () => [stepMs * BAR_SHARE] },
  };
  const bars = uPlot.paths.bars?.(isEven ? { size: [BAR_SHARE, 80] } : { disp });
  const options: uPlot.Options = {
    width: box.clientWidth,
    height: heightPx,
    ms: 1,
    padding: [8, 36, 0, 0],
    tzDate: (ms) => uPlot.tzDate(new Date(ms), zone),
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: !still, setScale: false, dist: DRAG_PX_MIN } },
    scales: {
      x: { range: [firstMs, firstMs + startsMs.length * stepMs] },
      y: { range: (_, least, most) => [Math.min(0, least), Math.max(0, most) || 1] },
    },
    axes: [
      {
        ...axis,
        size: 36,
        gap: 5,
        space: 84,
        grid: { show: false },
        values: (_, ticks, _axis, _space, tickMs) => tickLabels(ticks, tickMs, zone),
      },
      { ...axis, size: 44, space: 28, grid: { stroke: rule, width: 1 }, values: (_, ticks) => ticks.map(compact) },
    ],
    series: [
      {},
      ...drawn.map((one) =>
        lines
          ? { stroke: colour(one.colour), width: 2, spanGaps: !still, points: { size: 4, fill: colour(one.colour) } }
          : { fill: colour(one.colour), width: 0, paths: bars, points: { show: false } },
      ),
    ],
    hooks: {
      drawClear: [(chart) => choice && shade(chart, choice, colour("chosen"))],
      setCursor: [(chart) => onHover(chart.cursor.idx ?? undefined)],
      setSelect: [
        (chart) => {
          const { left, width } = chart.select;
          const seconds = (x: number) => chart.posToVal(x, "x") / 1000;
          const dragged = { fromMs: Math.floor(seconds(left)) * 1000, toMs: Math.ceil(seconds(left + width)) * 1000 };
          if (width >= DRAG_PX_MIN) choose(dragged, choice);
        },
      ],
    },
  };
  const chart = new uPlot(options, [startsMs.map((ms) => ms + stepMs / 2), ...drawn.map((one) => one.values)], box);
  chart.over.addEventListener("click", ({ offsetX }) => {
    const slot = startsMs.findLastIndex((ms) => ms <= chart.posToVal(offsetX, "x"));
    if (!still && slot >= 0 && chart.select.width < DRAG_PX_MIN) choose(barSpan(plot, slot), choice);
  });
  return chart;
}

export function TimeChart(props: Props) {
  const { plot, label, heightPx, lines, choice } = props;
  const chosen = useObserved(prefs);
  const box = useRef<HTMLDivElement>(null);
  const [slot, setSlot] = useState<number>();

  useLayoutEffect(() => {
    const element = box.current;
    if (!element) return;
    const chart = draw(element, props, zone(), setSlot);
    const resizes = new ResizeObserver(() => chart.setSize({ width: element.clientWidth, height: heightPx }));
    resizes.observe(element);
    return () => {
      resizes.disconnect();
      chart.destroy();
    };
  }, [plot, label, heightPx, lines, chosen, address.value.from, address.value.to]);

  const hoveredMs = slot === undefined ? undefined : plot.startsMs[slot];
  const figure = (values: (number | null)[]) => {
    if (slot !== undefined) return values[slot] ?? (lines ? null : 0);
    return lines ? null : values.reduce<number>((sum, value) => sum + (value ?? 0), 0);
  };
  return (
    <figure class="chart">
      <div ref={box} class="canvas" role="img" aria-label={label} />
      <figcaption>
        {plot.series.map(({ name, colour, values }) => {
          const value = figure(values);
          return (
            <span key={name} class="key">
              <i style={{ background: `var(--${colour})` }} />
              <span class="clip">{visible(name)}</span> {value !== null && <b>{number(value)}</b>}
            </span>
          );
        })}
        {plot.strays > 0 && <span class="tone warn">Not drawn: {plural(plot.strays, "event")} far from the rest</span>}
        <span class="hint">
          {hoveredMs === undefined ? !props.still && (choice?.hint ?? "Drag to zoom") : toSecond(hoveredMs, zone())}
        </span>
      </figcaption>
    </figure>
  );
}

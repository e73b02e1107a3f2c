/** The page's icons: strokes on a grid of 16. */

const PATHS = {
  logs: "M2.5 4h11M2.5 8h7M2.5 12h9",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M10.5 10.5 14 14",
  mail: "M2 3.5h12v9H2zM2 4.5l6 4.5 6-4.5",
  fleet: "M2.5 2.5h11v4.5h-11zM2.5 9h11v4.5h-11zM5 4.75h.1M5 11.25h.1",
  plus: "M8 3v10M3 8h10",
  minus: "M3 8h10",
  admin: "M2 4.5h7M12 4.5h2M2 11.5h2M7 11.5h7M9 3h3v3H9zM4 10h3v3H4z",
  clock: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2M8 5v3.2l2 1.3",
  theme: "M13.5 9.5A5.8 5.8 0 0 1 6.5 2.5a5.8 5.8 0 1 0 7 7",
  out: "M6 2.5H3v11h3M10.5 5l3 3-3 3M13.5 8H6.5",
  close: "M4 4l8 8M12 4l-8 8",
  down: "M8 3v10M4 9l4 4 4-4",
  download: "M8 2v8M5 7.5l3 3 3-3M3 13.5h10",
  copy: "M5.5 5.5h8v8h-8zM10.5 3V2.5h-8v8H3",
  link: "M6 10l4-4M7 4.5l1-1a3.2 3.2 0 0 1 4.5 4.5l-1 1M9 11.5l-1 1A3.2 3.2 0 0 1 3.5 8l1-1",
  command: "M3 4.5 6.5 8 3 11.5M8.5 12H13",
  check: "M3 8.5l3.2 3L13 4.5",
  wrap: "M2.5 4h11M2.5 8H11a2.2 2.2 0 0 1 0 4.4H8M9.5 10.7 7.8 12.4l1.7 1.7M2.5 12.4H5",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  folder: "M2 3.5h4l1.5 2H14v7H2z",
  file: "M4 2h5l3.5 3.5V14H4zM9 2v3.5h3.5",
  alert: "M8 2.5 14 13H2zM8 6.5V9M8 11.1v.1",
  bell: "M4 11V7a4 4 0 0 1 8 0v4l1.5 1.5h-11zM6.8 14.2h2.4",
  board: "M2.5 2.5h4.5v6H2.5zM9 2.5h4.5v3H9zM9 7.5h4.5v6H9zM2.5 10.5H7v3H2.5z",
  hide: "M2 8s2.2-4 6-4 6 4 6 4-2.2 4-6 4-6-4-6-4M3 13 13 3",
  up: "M8 13V3M4 7l4-4 4 4",
  menu: "M2.5 4h11M2.5 8h11M2.5 12h11",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

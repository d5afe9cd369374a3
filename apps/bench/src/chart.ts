import { type Figure, misses } from "./report.ts";

const [LABELS_WIDTH, PLOT_WIDTH, ROW_HEIGHT, TOP, MARGIN] = [400, 420, 24, 56, 20];
const TICKS = [0.5, 0.7, 1, 1.5, 2, 3];
const COLORS = { text: "#1f2328", grid: "#d0d7de", met: "#0969da", missed: "#bc4c00" };

/** An SVG with a row for each figure that has a peer and a target, and a mark for each run of it. */
export function chartOf(figures: Figure[]): string {
  const rows = new Map<string, Figure[]>();
  for (const figure of figures.filter(({ peer, target }) => peer && target)) {
    const label = `${figure.what}, beside ${figure.peer ?? ""}`;
    rows.set(label, [...(rows.get(label) ?? []), figure]);
  }
  const bottom = TOP + rows.size * ROW_HEIGHT;
  const size = `width="${LABELS_WIDTH + PLOT_WIDTH + MARGIN}" height="${bottom + MARGIN}"`;
  const grid = TICKS.flatMap((tick) => [
    `<path d="M${xOf(tick)} ${TOP - 8}V${bottom}" stroke="${tick === 1 ? COLORS.text : COLORS.grid}"/>`,
    text(xOf(tick), TOP - 14, "middle", tick === 1 ? "target" : `${tick}×`),
  ]);
  const marks = [...rows].flatMap(([label, runs], row) => {
    const y = TOP + (row + 0.5) * ROW_HEIGHT;
    const color = (run: Figure) => (misses(run) ? COLORS.missed : COLORS.met);
    return [
      text(LABELS_WIDTH - 16, y + 4, "end", label),
      `<path d="M${LABELS_WIDTH} ${y}h${PLOT_WIDTH}" stroke="${COLORS.grid}" stroke-dasharray="1 3"/>`,
      ...runs.map((run) => `<circle cx="${xOf(marginOf(run))}" cy="${y}" r="5" fill="${color(run)}" opacity="0.6"/>`),
    ];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="13" fill="${COLORS.text}">`,
    `<rect ${size} fill="#fff"/>`,
    text(MARGIN, 20, "start", "Each result as a multiple of its target, with a dot for each run. Right is better."),
    ...grid,
    ...marks,
    "</svg>\n",
  ].join("\n");
}

function marginOf({ value, target }: Figure): number {
  if (target === undefined) return NaN;
  return "atMost" in target ? target.atMost / value : value / target.atLeast;
}

/** On a logarithmic scale. What lies beyond it is drawn at its edge. */
function xOf(margin: number): number {
  const [least, most] = [Math.min(...TICKS), Math.max(...TICKS)];
  const share = Math.log(margin / least) / Math.log(most / least);
  return Math.round(LABELS_WIDTH + PLOT_WIDTH * Math.min(Math.max(share, 0), 1));
}

function text(x: number, y: number, anchor: string, content: string): string {
  const escaped = content.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
  return `<text x="${x}" y="${y}" text-anchor="${anchor}">${escaped}</text>`;
}

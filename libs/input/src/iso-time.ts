const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:?\d\d)?)?$/;

/** Unix milliseconds from an ISO 8601 date or time, which is UTC unless it says otherwise. No other form is guessed at. */
export function parseIsoTime(text: string): number | undefined {
  const [, day, time = "00:00", zone = "Z"] = ISO_TIME.exec(text) ?? [];
  if (day === undefined) return undefined;
  const ms = Date.parse(`${day}T${time}${zone}`);
  // Date.parse takes 30 February for a day in March.
  return !Number.isNaN(ms) && new Date(day).toISOString().startsWith(day) ? ms : undefined;
}

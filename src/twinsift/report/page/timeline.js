// Times, and reports as dots along a line. Times are in UTC, so that every reader sees the same page.

const HOUR = 3_600_000, DAY = 24 * HOUR;
const dateFormat = (options) => new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", ...options });
const CLOCK = { hour: "2-digit", minute: "2-digit" }, DATE = { day: "numeric", month: "short", year: "numeric" };
const [asClock, asDate, asDay, asMonth, asYear] =
  [CLOCK, DATE, { day: "numeric", month: "short" }, { month: "short", year: "numeric" }, { year: "numeric" }].map(dateFormat);

// Midnight is what a date without a time reads as.
const moment = (time) => asDate.format(time) + (time % DAY ? `, ${asClock.format(time)}` : "");
const period = (first, last) => (first === last ? moment(first) : asDate.formatRange(first, last));

// Round times within a span, and their labels.
function ticks(first, last, most) {
  const least = (last - first) / most;
  const multiples = (from, to, step) =>
    Array.from({ length: Math.floor(to / step) - Math.ceil(from / step) + 1 }, (_, at) => (Math.ceil(from / step) + at) * step);
  const step = [1 / 60, 1 / 12, 1 / 4, 1 / 2, 1, 2, 3, 6, 12, 24, 48, 96, 168, 336].map((hours) => hours * HOUR).find((each) => each >= least);
  if (step) return multiples(first, last, step).map((time) => [time, (time % DAY ? asClock : asDay).format(time)]);
  const months = [1, 2, 3, 6].find((each) => each * 31 * DAY >= least) ?? 12 * Math.ceil(least / (365 * DAY));
  const month = (time) => (new Date(time).getUTCFullYear() - 1970) * 12 + new Date(time).getUTCMonth();
  return multiples(month(first - 1) + 1, month(last), months)
    .map((at) => Date.UTC(1970, at))
    .map((time) => [time, (months < 12 ? asMonth : asYear).format(time)]);
}

// What draws on the line from one time to a later one.
function timeScale(first, last) {
  const share = (time) => (100 * (time - first)) / (last - first), x = (time) => `${share(time)}%`;
  const marks = ticks(first, last, innerWidth < 640 ? 4 : 5);

  // Reports too close to tell apart make one larger dot.
  function dots(reports) {
    const heaps = [];
    for (const report of reports) if (report.published != null) (heaps[Math.round(share(report.published))] ??= []).push(report);
    return heaps.map(([{ published, title }, ...others]) =>
      svg("circle", { cx: x(published), cy: "50%", r: Math.min(9, 3.5 + Math.log2(others.length + 1)) },
        svg("title", {}, `${moment(published)}: ${title ?? ""}${others.length ? ` (and ${number(others.length)} more)` : ""}`)));
  }
  return {
    axis: () => svg("svg", { class: "axis", "aria-hidden": "true" }, marks.map(([time, text]) => svg("text", { x: x(time), y: 13 }, text))),
    track: (story) =>
      svg("svg", { class: "track", role: "img", "aria-label": `Reports in time: ${period(story.first, story.last)}` },
        marks.map(([time]) => svg("line", { class: "grid", x1: x(time), x2: x(time), y1: 0, y2: "100%" })),
        svg("line", { x1: x(story.first), x2: x(story.last), y1: "50%", y2: "50%" }),
        dots(story.reports)),
  };
}

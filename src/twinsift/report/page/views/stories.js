// The stories on one timeline, each of which opens to the few reports to read.

const stories = data.stories ? records(data.stories.stories).map((story) => ({ ...story, reports: [] })) : [];
const storyOf = new Map(stories.map((story) => [story.story, story]));
for (const report of data.stories ? records(data.stories.reports) : []) storyOf.get(report.story).reports.push(report);

const isDated = (story) => story.first != null;
const STORY_ORDERS = {
  feed: ["Feed order", () => 0],
  size: ["Largest first", (x, y) => y.story_size - x.story_size],
  ...(stories.some(isDated) && {
    latest: ["Latest first", (x, y) => isDated(y) - isDated(x) || y.last - x.last],
    earliest: ["Earliest first", (x, y) => isDated(y) - isDated(x) || x.first - y.first],
  }),
};
const storyOrder = sorter(STORY_ORDERS);
const MOST_STORIES_OPEN = 10;

function storyFigures() {
  const { stories: count, several, sources } = data.stories.counts, { total, duplicates } = data.counts;
  return el("div.figures",
    figure("story-count", count, count === 1 ? "story" : "stories"),
    figure("several", several, "with several reports"),
    figure("report-count", total, plural(total, "report")),
    sources > 0 && figure("source-count", sources, plural(sources, "source")),
    figure("copy-count", duplicates, plural(duplicates, "duplicate")));
}

function sourceNames({ sources, source_count: count }, most) {
  const named = sources.slice(0, most);
  return named.join(", ") + (count > named.length ? ` and ${number(count - named.length)} more` : "");
}

function reportRow(report) {
  const { position, title, text, url, source, published } = report, dated = published != null;
  return el("div.report",
    el(position ? "span.place" : "span.place.other", position),
    el("div",
      el("h4", { dir: "auto" }, address(url, title ?? `id ${report.id}`)),
      el("p.about", source && el("b", source), dated && el("time", moment(published)),
        position === 1 && !report.earliest && chip("Corrects the first report", "warn"),
        dated && report.earliest && chip("First report"),
        !position && report.duplicate && chip("Duplicate")),
      text && el("p.excerpt", { dir: "auto" }, text)));
}

function storyLine(story, feed) {
  const scale = timeScale(story.first, story.last), gap = 24 / (Math.min(innerWidth, 700) - 110), lanes = [];
  // Numbers that would cover each other stand one above another.
  const pins = feed.filter((report) => report.published != null).map(({ published, position }) => {
    const share = (published - story.first) / (story.last - story.first);
    let lane = 0;
    while (lanes[lane]?.some((other) => Math.abs(other - share) < gap)) lane++;
    (lanes[lane] ??= []).push(share);
    return el("span.place", { style: `left:${100 * share}%;--lane:${lane}` }, position);
  });
  return el("div.storyline", el("div.pins", { style: `--lanes:${lanes.length}` }, pins.reverse()), scale.track(story), scale.axis());
}

function storyBody(story, paper) {
  const feed = story.reports.filter((report) => report.position), others = story.reports.slice(feed.length);
  const more = story.story_size - feed.length, rest = el("div.rest");
  const list = () => fill(rest,
    el("p.quiet", `${counted(more, "more report")}${others.length < more ? `, of which ${number(others.length)} fit in this file` : ""}:`),
    paged(others, reportRow, 50, el("div")));
  // What was searched for must not stay behind a button.
  if (!paper && others.some(found) && !feed.some(found)) list();
  else if (more) fill(rest, el("p.quiet", `${counted(more, "more report")} `, others.length > 0 && el("button.screen", { onclick: list }, "Show")));
  return [
    story.last > story.first && storyLine(story, feed),
    feed.map(reportRow),
    rest,
    story.source_count > 3 && el("p.quiet.sources", `Sources: ${sourceNames(story)}.`),
  ];
}

function storyRow(story, track, open, paper) {
  const { rank, headline, story_size: size, entities, terms } = story;
  const about = [isDated(story) && period(story.first, story.last), sourceNames(story, 3)].filter(Boolean);
  const summary = [
    el("span.badge", { title: `Number ${rank} in the feed. Story ${story.story} in the table.` }, number(rank)),
    el("span.label",
      el("span.headline", { dir: "auto" }, headline ?? "No text"),
      el("small", el("b", counted(size, "report")), about.map((part) => ` · ${part}`)),
      el("span.keys", entities.map((name) => chip(name, "entity")), terms.length > 0 && el("span.terms", terms.join(", ")))),
    track,
  ];
  const attributes = { class: "row group story", style: `--hue:${(255 + (rank - 1) * 137.508) % 360}` };
  return expandable(`story ${story.story}`, attributes, summary, () => storyBody(story, paper), open);
}

function storyList(entries, paper) {
  const head = el("div.timehead"), tracks = new Map();
  function row(story, at) {
    tracks.set(story, el("span.when"));
    return storyRow(story, tracks.get(story), paper && at < MOST_STORIES_OPEN, paper);
  }
  // The axis spans only the stories listed so far: a year's would leave nothing to see of a day's.
  function fit() {
    const dated = [...tracks.keys()].filter(isDated);
    const first = Math.min(...dated.map((story) => story.first)), last = Math.max(...dated.map((story) => story.last));
    if (!(last > first)) return;
    const scale = timeScale(first, last);
    fill(head, el("span.quiet", `${period(first, last)} (UTC). A dot is a report; a larger one is several.`), el("span.when", scale.axis()));
    for (const story of dated) fill(tracks.get(story), scale.track(story));
  }
  return [head, paged(storyOrder.sorted(entries), row, paper ? 100 : 50, el("div.list"), fit)];
}

function storyFound(story) {
  if (!state.query) return true;
  story.searched ??= { text: [story.headline, ...story.terms, ...story.entities, ...story.sources].join("\n") };
  return found(story.searched) || story.reports.some(found);
}

if (data.stories)
  views.push({
    id: "stories",
    name: stories.length < data.stories.counts.stories ? "Stories shown" : "Stories",
    empty: "There are no stories to show.",
    ofStories: true,
    entries: () => stories.filter(storyFound),
    controls: storyOrder.control,
    draw: storyList,
  });

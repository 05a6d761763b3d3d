// The run as objects. The library grouped the items at every stop; the page only looks them up.

const data = JSON.parse(document.getElementById("data").textContent);
const NOUN = data.site ? "page" : "item";
const RULES = {
  exact: "Same text",
  near: "Shared wording",
  contained: "Contained wording",
  title: "Shared title words",
  url: "Same address",
  letters: "Similar spelling",
  tfidf: "Shared key words",
  semantic: "Similar meaning",
  image: "Similar picture",
};
const ruleName = (rule) => RULES[rule] ?? rule;
const rules = Object.keys(data.stops[0].match);

function records(columns) {
  const names = Object.keys(columns);
  return (columns[names[0]] ?? []).map((_, at) => Object.fromEntries(names.map((name) => [name, columns[name][at]])));
}

const items = records(data.items).map((item, at) => ({
  ...item,
  at,
  markId: data.markIds?.[at] ?? item.id,
  row: data.rows[at],
  reference: data.rows[at] < 0,
  picture: data.pictures[data.pictureOf[at]],
  status: data.site?.status[at],
  version: data.site?.version[at],
  links: [],
}));
const inputs = items.filter((item) => !item.reference);
if (data.inRun) records(data.inRun).forEach((inRun, at) => (inputs[at].inRun = inRun));
records(data.inStory).forEach((inStory, at) => Object.assign(inputs[at], inStory));

// The closest come first, here and in each item's own list.
const links = records(data.links).map((link) => ({ ...link, a: items[link.a], b: items[link.b], match: rules[link.rule] }));
for (const link of links) for (const item of [link.a, link.b]) item.links.push(link);

const partner = (link, item) => (link.a === item ? link.b : link.a);
const label = (item) => item.title || item.text?.trim().slice(0, 200) || item.url || item.id;
const whereIs = (item) => item.url ?? item.id;
const reaches = (link, stop) => link.score >= stop.match[link.match];

// What is on screen. A view is { id, name, empty, entries(), draw(entries, paper), controls?(redraw), ofStories? }.
const views = [];
const state = { stop: null, view: null, query: "" };

function found(item) {
  if (!state.query) return true;
  item.words ??= [item.id, item.title, item.text, item.url, item.source, item.note].join("\n").toLowerCase();
  return state.query.split(/\s+/).every((word) => item.words.includes(word));
}

function stopAt(at) {
  const { match, dropped } = data.stops[at];
  const groupOf = new Map(), verdictOf = new Map(), groups = [];
  for (const verdict of records(dropped)) {
    const item = items[verdict.item], kept = items[verdict.owner];
    if (!groupOf.has(kept)) groupOf.set(kept, { kept, duplicates: [] });
    groupOf.set(item, groupOf.get(kept));
    groupOf.get(kept).duplicates.push({ ...verdict, item });
    verdictOf.set(item, verdict);
  }
  for (const item of inputs) {
    const group = groupOf.get(item);
    if (!group || group.number) continue;
    // A group that is shown in part keeps the number and size that it has in the run's table.
    const inRun = at === data.own && item.inRun;
    group.number = inRun ? inRun.group : groups.length + 1;
    group.size = inRun ? inRun.group_size : group.duplicates.length + 1;
    group.duplicates.sort((x, y) => (x.score ?? 0) - (y.score ?? 0));
    group.weakest = group.duplicates[0].score;
    group.duplicates.sort((x, y) => Boolean(x.handled) - Boolean(y.handled));
    group.unhandled = data.site ? group.duplicates.filter((each) => !each.handled).length : 0;
    groups.push(group);
  }
  return { at, match, groups, groupOf, verdictOf };
}

// By the kept item's place, so that a group keeps its colour as the slider moves.
const colourOf = (() => {
  const order = new Map([...new Set(data.stops[data.own].dropped.owner)].map((at, rank) => [at, rank]));
  return ({ kept }) => `--hue:${(255 + (order.get(kept.at) ?? order.size + kept.at) * 137.508) % 360}`;
})();

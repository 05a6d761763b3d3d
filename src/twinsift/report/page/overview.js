// The figures, the histogram and the slider.

const figure = (id, value, name) => el("div.figure", { id }, el("b", number(value)), el("span", name));

function figures() {
  const { at, groups, verdictOf } = state.stop;
  const whole = data.complete || at === data.own;
  const unfetched = (whole && data.site?.unfetched) || 0;
  const total = whole ? data.counts.total - unfetched : inputs.length;
  const { duplicates, groups: count } = at === data.own ? data.counts : { duplicates: verdictOf.size, groups: groups.length };
  const open = groups.filter((group) => group.unhandled).length;
  return [
    figure("total", total, `${plural(total, NOUN)} ${whole ? "checked" : "shown"}`),
    unfetched > 0 && figure("unfetched", unfetched, "broken, blocked or not HTML"),
    figure("kept", total - duplicates, "kept"),
    figure("duplicates", duplicates, plural(duplicates, "duplicate") + (total ? ` (${percent(duplicates / total)})` : "")),
    figure("groups", count, plural(count, "group")),
    data.site && figure("open", open, `${open === 1 ? "group needs" : "groups need"} action${data.complete ? "" : ", of those shown"}`),
  ];
}

// For each stop, the items whose closest match reaches it and not the next.
const bins = data.stops.map(() => ({ all: 0, conflicts: 0 }));
for (const { links: [closest] } of inputs) {
  const bin = closest && bins[data.stops.findLastIndex((stop) => reaches(closest, stop))];
  if (!bin) continue;
  bin.all++;
  if (closest.conflict) bin.conflicts++;
}

function histogram(move) {
  const tallest = Math.max(1, ...bins.map((bin) => bin.all));
  const part = (kind, count) => count > 0 && el(`i.${kind}`, { style: `height:${(84 * count) / tallest}px` });
  return bins.map(({ all, conflicts }, at) =>
    el(at < state.stop.at ? "div.bin.under" : "div.bin", { onclick: () => move(at) },
      el("span", all > 0 && number(all)), part("conflicts", conflicts), part("matches", all - conflicts)));
}

function thresholds() {
  const needs = Object.entries(state.stop.match).map(([rule, least]) =>
    ruleName(rule).toLowerCase() + (["exact", "url"].includes(rule) ? "" : ` (${percent(least)}${least < 1 ? " or more" : ""})`));
  return needs.join(data.require === "all" ? " and " : " or ");
}

// The panel, and a function that brings it up to date.
function overview(move) {
  const row = el("div.figures"), bars = el("div.bins", { "aria-hidden": "true" }), rule = el("h2"), moved = el("p.moved");
  const slider = el("input", {
    id: "slider", type: "range", min: 0, max: data.stops.length - 1, "aria-label": "Threshold", autocomplete: "off",
    oninput: () => move(Number(slider.value)),
  });
  const ticks = data.stops.map(({ match }, at) => el(at === data.own ? "span.own" : "span", percent(match[data.lead])));
  const key = (kind, name) => el("span", el(`i.${kind}`), name);
  const chart = data.stops.length > 1 && [
    el("p.legend", el("span", `${data.site ? "Pages" : "Items"} by the score of their closest match:`),
      key("matches", "close enough"), key("under", "under the threshold"),
      bins.some((bin) => bin.conflicts) && key("conflicts", "different facts")),
    el("div.chart", { style: `--stops:${data.stops.length}` }, bars, slider, el("div.ticks", ticks)),
    el("div.ends", el("span", "← Looser"), moved, el("span", "Stricter →")),
  ];
  function update() {
    const { at, match } = state.stop;
    slider.value = at;
    slider.setAttribute("aria-valuetext", thresholds());
    fill(row, figures());
    fill(bars, histogram(move));
    fill(rule, "Counted as a duplicate: ", el("b", thresholds()));
    fill(moved, at === data.own ? "This is the threshold of the run. Drag to try another." : [
      "A preview. To run it, pass ", el("code", Object.entries(match).map((each) => `--match ${each.join("=")}`).join(" ")), " ",
      el("button", { onclick: () => move(data.own) }, "Reset"),
    ]);
  }
  return [[row, el("section.panel", rule, data.stories && el("p.quiet", "The slider regroups duplicates only. It does not change the stories."), chart)], update];
}

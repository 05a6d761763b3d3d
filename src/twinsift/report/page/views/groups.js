// The groups, each of which opens to its kept item beside each duplicate.

const ORDERS = {
  ...(data.site && { action: ["Needs action first", (x, y) => !x.unhandled - !y.unhandled || y.size - x.size] }),
  size: ["Largest first", (x, y) => y.size - x.size],
  weakest: ["Weakest match first", (x, y) => (x.weakest ?? 0) - (y.weakest ?? 0)],
  input: ["Input order", () => 0],
};
const MOST_PRINTED_OPEN = 25;
let groupOrder = Object.keys(ORDERS)[0];

function advice({ kept, duplicates, unhandled }) {
  const means = [...new Set(duplicates.map((each) => each.handled))].join(", ");
  if (!unhandled) return el("p.advice.good", el("b", "Nothing to do. "), `Search engines are told about these copies by: ${means}.`);
  return el("p.advice.warn", el("b", "What to do. "),
    `Nothing tells search engines that ${unhandled === 1 ? "one page here is a copy" : `${number(unhandled)} pages here are copies`}. `,
    `Redirect ${unhandled === 1 ? "it" : "each"} to `, address(whereIs(kept)), ", or give it a canonical link to that page. ",
    "If it should not be found at all, mark it noindex; if it is meant to differ, rewrite it.");
}

function groupBody(group, paper) {
  const { kept, duplicates, size } = group, missing = size - 1 - duplicates.length;
  const draw = (verdict) => pair(kept, verdict.item, ["Kept", "Duplicate"], [
    scoreChip(verdict),
    data.site && (verdict.handled ? chip(`Handled: ${verdict.handled}`, "good") : chip("Needs action", "warn")),
  ]);
  return [
    el("div.intro", graph(group), el("div",
      data.site && advice(group),
      el("p.quiet.screen", `The large dot is the ${NOUN} that is kept, and a line joins two that match. `,
        duplicates.length > MOST_NODES && `The drawing shows the ${MOST_NODES} weakest matches. `,
        duplicates.length > 1 && "The weakest match comes first. ",
        (kept.text || kept.title) && ["Words that differ are ", el("mark", "highlighted"), "."]),
      el("p.quiet.paper", "Kept: ", address(whereIs(kept))),
      missing > 0 && el("p.quiet", `${counted(missing, "more duplicate")} of this group did not fit in the report.`))),
    paged(duplicates, draw, paper ? 3 : 10, el("div")),
  ];
}

function groupRow(group, open, paper) {
  const { kept, duplicates, size, weakest } = group;
  const pictures = [kept, ...duplicates.slice(0, 3).map((each) => each.item)].filter((item) => item.picture);
  const summary = [
    el("span.badge", { title: `Group ${group.number}` }, group.number),
    pictures.length > 0 && el("span.strip", pictures.map(thumbnail)),
    el("span.label", el("span", { dir: "auto" }, label(kept)), data.site && el("small", whereIs(kept))),
    el("span.facts",
      data.site && (group.unhandled ? chip("Needs action", "warn") : chip("Handled", "good")),
      el("span.size", counted(size, NOUN)),
      el("span.score", { title: "The weakest match in the group" }, weakest == null ? "chain" : [size > 2 && weakest < 1 && "from ", percent(weakest)])),
  ];
  const attributes = { class: "row group", style: colourOf(group) };
  return expandable(`group ${kept.at}`, attributes, summary, () => groupBody(group, paper), open);
}

views.push({
  id: "groups",
  name: "Groups",
  empty: "No duplicates at this threshold.",
  entries: () => state.stop.groups.filter(({ kept, duplicates }) => found(kept) || duplicates.some(({ item }) => found(item))),
  controls: (redraw) => choice("Sort", Object.fromEntries(Object.entries(ORDERS).map(([key, [name]]) => [key, name])), groupOrder, (key) => {
    groupOrder = key;
    redraw();
  }),
  draw: (groups, paper) =>
    paged(groups.sort(ORDERS[groupOrder][1]), (group, at) => groupRow(group, paper && at < MOST_PRINTED_OPEN, paper), paper ? 300 : 50),
});

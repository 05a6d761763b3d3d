// The groups, each of which opens to its kept item beside each duplicate.

const ORDERS = {
  ...(data.site && { action: ["Needs action first", (x, y) => !x.unhandled - !y.unhandled || y.size - x.size] }),
  size: ["Largest first", (x, y) => y.size - x.size],
  weakest: ["Weakest match first", (x, y) => (x.weakest ?? 0) - (y.weakest ?? 0)],
  input: ["Input order", () => 0],
};
const MOST_PRINTED_OPEN = 25;
const groupOrder = sorter(ORDERS);

function advice({ kept, duplicates, unhandled }) {
  const means = [...new Set(duplicates.map((each) => each.handled))].join(", ");
  if (!unhandled) return el("p.advice.good", el("b", "Nothing to do. "), `Search engines are told about these copies by: ${means}.`);
  const versions = duplicates.filter((each) => !each.handled && each.item.version).length, copies = unhandled - versions;
  return el("p.advice.warn", el("b", "What to do. "),
    copies > 0 && [
      `Nothing tells search engines that ${copies === 1 ? "one page here is a copy" : `${number(copies)} pages here are copies`}. `,
      `Redirect ${copies === 1 ? "it" : "each"} to `, address(whereIs(kept)), ", or give it a canonical link to that page. ",
      "If it should not be found at all, mark it noindex; if it is meant to differ, rewrite it. ",
    ],
    versions > 0 && [
      `The hreflang links of ${versions === 1 ? "one page" : `${number(versions)} pages`} here count only if they go both ways. `,
      "Add the missing return links, so that ", address(whereIs(kept)), ` and ${versions === 1 ? "that page" : "each of those pages"} name each other.`,
    ]);
}

const handling = ({ handled, item }) =>
  handled ? chip(`Handled: ${handled}`, "good") : chip(item.version ? "Needs hreflang return links" : "Needs action", "warn");

// On paper, a site's group is a list of addresses to work through, and one pair as evidence.
const pageLine = (verdict) => el("p.page", el("span", address(whereIs(verdict.item))), scoreChip(verdict), handling(verdict));

function groupBody(group, paper) {
  const { kept, duplicates, size } = group, missing = size - 1 - duplicates.length;
  const draw = (verdict) => pair(kept, verdict.item, ["Kept", "Duplicate"], [scoreChip(verdict), data.site && handling(verdict)], paper);
  return [
    el("div.intro", graph(group), el("div",
      data.site && advice(group),
      el("p.quiet.screen", `The large dot is the ${NOUN} that is kept, and a line joins two that match. `,
        duplicates.length > MOST_NODES && `The drawing shows the first ${MOST_NODES} matches. `,
        duplicates.length > 1 && (data.site ? "Pages that need action come first. " : "The weakest match comes first. "),
        (kept.text || kept.title) && ["Words that differ are ", el("mark", "highlighted"), "."]),
      el("p.quiet.paper", "Kept: ", address(whereIs(kept))),
      missing > 0 && el("p.quiet", `${counted(missing, "more duplicate")} of this group did not fit in the report.`))),
    paper && data.site
      ? [paged(duplicates, pageLine, 50, el("div")), group.unhandled > 0 && duplicates[0].score !== 1 && draw(duplicates[0])]
      : paged(duplicates, draw, paper ? 3 : 10, el("div")),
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
  name: data.stories ? "Duplicate groups" : "Groups",
  empty: "No duplicates at this threshold.",
  entries: () => state.stop.groups.filter(({ kept, duplicates }) => found(kept) || duplicates.some(({ item }) => found(item))),
  controls: groupOrder.control,
  draw: (groups, paper) =>
    paged(groupOrder.sorted(groups), (group, at) => groupRow(group, paper && (data.site ? group.unhandled > 0 : at < MOST_PRINTED_OPEN), paper), paper ? 300 : 50),
});

// Every item with its fate and its closest match. For a site, every address that was fetched.

function closest(item) {
  const [link] = item.links, verdict = state.stop.verdictOf.get(item);
  // In a crowd, the search for the closest may have passed over the kept item.
  if (!verdict?.match || (link && (link.match !== verdict.match || link.score >= verdict.score))) return link;
  return { a: items[verdict.owner], b: item, match: verdict.match, score: verdict.score };
}

function itemRow(item) {
  const link = closest(item), group = state.stop.groupOf.get(item), verdict = state.stop.verdictOf.get(item);
  const other = link && partner(link, item), name = (each) => (data.site ? whereIs(each) : label(each));
  const about = link ? `Closest: ${name(other)} · ${outcome(link)[0].toLowerCase()}` : !item.note && "Nothing comes close";
  const summary = [
    item.picture && el("span.strip", thumbnail(item)),
    el("span.label", el("span", { dir: "auto" }, name(item)), el("small", [!data.site && `id ${item.id}`, about].filter(Boolean).join(" · "))),
    el("span.facts",
      item.note && item.note !== `HTTP ${item.status}` && chip(item.note, "warn"),
      data.site && verdict && chip(verdict.handled ?? "Needs action", verdict.handled ? "good" : "warn"),
      item.status && chip(`HTTP ${item.status}`, item.status >= 400 ? "warn" : "plain"),
      el("span.fate", group ? `${verdict ? "Duplicate" : "Kept"}, group ${group.number}` : data.site && item.note ? "Not compared" : "Kept"),
      el("span.score", link && percent(link.score))),
  ];
  const body = () => (link ? linkPair(link, item) : el("section.pair", side(item, "Kept", item.title, item.text)));
  return expandable(`item ${item.at}`, group ? { class: "row group", style: colourOf(group) } : {}, summary, body);
}

views.push({
  id: "items",
  name: inputs.length < data.counts.total ? `${data.site ? "Pages" : "Items"} shown` : `All ${NOUN}s`,
  empty: `There are no ${NOUN}s to show.`,
  screenOnly: !data.site,
  entries: () => inputs.filter(found),
  draw: (entries, paper) => paged(entries, itemRow, paper ? 1000 : 100),
});

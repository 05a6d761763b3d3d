// Close pairs that are not duplicates: under the threshold, or refused.

function misses() {
  const { groupOf } = state.stop, seen = new Set();
  // One pair stands for all those between the same two groups.
  return links.filter((link) => {
    const [x, y] = [link.a, link.b].map((item) => (groupOf.get(item)?.kept ?? item).at);
    const key = Math.min(x, y) * items.length + Math.max(x, y);
    return x !== y && (found(link.a) || found(link.b)) && !seen.has(key) && seen.add(key);
  });
}

function missRow(link) {
  const [name, tone] = outcome(link);
  const summary = [
    link.a.picture && el("span.strip", thumbnail(link.a), thumbnail(link.b)),
    el("span.label", [link.a, link.b].map((item) => el("span", { dir: "auto" }, label(item), el("i", item.source ?? (item.id !== label(item) && item.id)))), tone === "warn" && el("small", link.conflict)),
    el("span.facts", chip(name, tone), el("span.score", percent(link.score))),
  ];
  return expandable(`pair ${link.a.at} ${link.b.at}`, {}, summary, () => linkPair(link));
}

views.push({
  id: "misses",
  name: "Near misses",
  empty: "No other pair comes close.",
  entries: misses,
  draw: (entries) => [el("p.quiet", "Pairs that are alike but not in one group, the closest first."), paged(entries, missRow, 50)],
});

// The pairs marked "not duplicates", and how to make them count.

const byId = new Map(items.map((item) => [`${item.reference} ${item.markId}`, item]));
const marked = (mark) => [byId.get(`${Boolean(mark.in_reference)} ${mark.id_a}`), byId.get(`false ${mark.id_b}`)];

function markRow(mark) {
  const [a, b] = marked(mark), name = (id, item) => el("span", item ? `${id}: ${label(item)}` : `${id} (not in this report)`);
  return el("div.row.line",
    el("span.label", name(mark.id_a, a), name(mark.id_b, b)),
    el("span.facts", honoured.has(markKey(mark)) ? chip("Given to this run", "good") : chip("New", "warn"), markButton(mark)));
}

views.push({
  id: "marks",
  name: "Marks",
  empty: "No marks yet. Open a group, and press “Not duplicates” on a pair that should stay apart.",
  entries: () => allMarks().filter((mark) => !state.query || marked(mark).some((item) => item && found(item))),
  draw: (entries) => [
    el("p.quiet", "Marks take effect in the next run. Download them, and pass ", el("code", "--decisions decisions.json"), "."),
    paged(entries, markRow, 100),
  ],
});

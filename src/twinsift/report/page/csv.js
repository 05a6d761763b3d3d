// The table at the slider's stop, as a file for a spreadsheet.

function csvCell(value) {
  let text = String(value ?? "");
  // A spreadsheet would run such a cell as a formula.
  if (/^[\s\0]*[=+\-@＝＋－＠]|^[\t\r\n]/.test(text)) text = `'${text}`;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function tableRow(item) {
  const group = state.stop.groupOf.get(item), verdict = state.stop.verdictOf.get(item);
  const row = { ...item, group: group?.number, group_size: group?.size ?? 1, keep: !verdict };
  row.in_reference = Boolean(group?.kept.reference);
  row.title = item.page_title;
  if (!group) return row;
  row.verdict = group.unhandled ? "needs action" : "handled";
  if (verdict) return { ...row, ...verdict, duplicate_of: group.kept.id, similarity: verdict.score, note: null };
  const match = rules.find((rule) => group.duplicates.some((each) => each.match === rule));
  return { ...row, similarity: 1, match, note: null };
}

function downloadTable() {
  const columns = ["id", "group", "group_size", "keep", "duplicate_of", "similarity", "match", "note"];
  if (data.against) columns.push("in_reference");
  if (data.site) columns.push("url", "status", "title", "canonical", "handled", "verdict");
  if (data.stories) columns.push("story", "story_size");
  let rows = inputs;
  if (data.others) {
    const shown = new Map(inputs.map((item) => [item.row, item])), others = records(data.others).values();
    rows = Array.from({ length: data.counts.total }, (_, row) => shown.get(row) ?? others.next().value);
  }
  const lines = rows.map(tableRow).map((row) => columns.map((name) => csvCell(row[name])));
  const name = data.others ? "table.csv" : `table-${rows.length}-of-${data.counts.total}-rows.csv`;
  // Without the byte order mark, Excel does not read UTF-8.
  download(name, "text/csv", `\ufeff${[columns, ...lines].join("\r\n")}\r\n`);
}

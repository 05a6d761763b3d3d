// Pairs marked "not duplicates": those that the run was given, and the reader's own.

const STORE = `twinsift-marks-${data.key}`;
const markKey = (mark) => JSON.stringify(mark.in_reference ? [mark.id_a, mark.id_b, true] : [mark.id_a, mark.id_b].sort());
const honoured = new Map(data.marks.map((mark) => [markKey(mark), mark]));
// The reader's changes: a mark, or null for one that was taken back.
const changes = new Map(stored());

function stored() {
  try {
    return JSON.parse(localStorage.getItem(STORE)) ?? [];
  } catch {
    return [];
  }
}

function markOf(a, b) {
  if (b.reference) [a, b] = [b, a];
  return { id_a: a.markId, id_b: b.markId, in_reference: a.reference };
}

const allMarks = () => [...new Map([...honoured, ...changes]).values()].filter(Boolean);

function isMarked(mark) {
  const key = markKey(mark);
  return Boolean(changes.has(key) ? changes.get(key) : honoured.get(key));
}

function toggleMark(mark) {
  changes.set(markKey(mark), isMarked(mark) ? null : mark);
  try {
    localStorage.setItem(STORE, JSON.stringify([...changes]));
  } catch {
    // Some browsers give a local file no storage. The marks then last until the page is closed.
  }
  document.dispatchEvent(new Event("marks"));
}

function showMark(button) {
  const marked = isMarked(button.mark);
  button.setAttribute("aria-pressed", marked);
  return fill(button, marked ? "✓ Marked not duplicates" : "Not duplicates");
}

function markButton(mark) {
  return showMark(Object.assign(el("button.mark", { onclick: () => toggleMark(mark) }), { mark }));
}

function downloadMarks() {
  const lines = allMarks().map(({ id_a, id_b, in_reference }) =>
    JSON.stringify({ id_a, id_b, decision: "not duplicates", in_reference: in_reference || undefined }));
  download("decisions.json", "application/json", `[\n${lines.join(",\n")}\n]\n`);
}

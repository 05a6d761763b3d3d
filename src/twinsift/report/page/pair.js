// Two items side by side, and what decided between them.

const thumbnail = (item) => item.picture && el("img", { src: item.picture, alt: `Picture of ${item.id}` });
const scoreChip = ({ match, score }) =>
  match ? el("span.chip.plain", { title: `The ${match} rule` }, `${ruleName(match)} ${percent(score)}`) : chip("Linked through others");

function side(item, role, title, text) {
  const about = [item.id !== item.url && `id ${item.id}`, item.source, item.published].filter(Boolean);
  return el("div.side",
    el("p.about", el("b", item.reference ? `${role} (reference)` : role), about.map((part) => el("span", part))),
    item.url && el("p.url", address(item.url)),
    thumbnail(item),
    item.title && el("h4", { dir: "auto" }, title),
    item.text && el("p.text", { dir: "auto" }, text));
}

function pair(a, b, roles, verdict, paper) {
  const [titles, texts] = [differences(a.title, b.title), differences(a.text, b.text, paper)];
  return el("section.pair",
    el("div.verdict", verdict, markButton(markOf(a, b))),
    el("div.sides", [a, b].map((item, at) => side(item, roles[at], titles[at], texts[at]))));
}

// Why a close pair is, or is not, in one group at this stop: a label, a tone and a sentence.
function outcome(link) {
  const { groupOf, match } = state.stop;
  if (groupOf.has(link.a) && groupOf.get(link.a) === groupOf.get(link.b)) return ["Same group", "good", ""];
  if (honoured.has(markKey(markOf(link.a, link.b)))) return ["Marked apart", "plain", "An earlier mark keeps them apart."];
  if (!reaches(link, state.stop))
    return ["Near miss", "plain", `They need ${percent(match[link.match])} to be duplicates.${link.conflict ? ` They also disagree: ${link.conflict}.` : ""}`];
  if (link.conflict) return ["Different facts", "warn", `Kept apart, because they disagree: ${link.conflict}.`];
  return ["Grouped apart", "plain", "They match, but neither is the one kept for the other."];
}

function fate(item) {
  const { groupOf, verdictOf } = state.stop;
  return verdictOf.has(item) ? `Duplicate in group ${groupOf.get(item).number}` : "Kept";
}

function linkPair(link, first = link.a) {
  const second = partner(link, first), [name, tone, why] = outcome(link);
  return pair(first, second, [fate(first), fate(second)], [scoreChip(link), chip(name, tone), el("span.why", why)]);
}

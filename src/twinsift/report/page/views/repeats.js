// Titles and descriptions that several pages of a site share.

function repeatRow({ value, count, pages }, field, paper) {
  const summary = [el("span.label", el("span", { dir: "auto" }, value)), el("span.facts", el("span.size", counted(count, "page")))];
  const body = () => el("ul", pages.map((at) => el("li", address(whereIs(items[at])))), count > pages.length && el("li", `and ${number(count - pages.length)} more`));
  return expandable(`${field} ${value}`, {}, summary, body, paper);
}

for (const field of data.site ? ["title", "description"] : []) {
  const { count, listed } = data.site[field];
  views.push({
    id: `${field}s`,
    name: `Repeated ${field}s`,
    empty: `No ${field} is repeated.`,
    entries: () => listed.filter(({ value, pages }) => found({ title: value }) || pages.some((at) => found(items[at]))),
    draw: (entries, paper) => [
      el("p.quiet", `Give each of these pages a ${field} of its own, so that people can tell them apart in search results.`,
        count > listed.length && ` These are ${number(listed.length)} of the ${number(count)} repeated ${field}s.`),
      paged(entries, (entry) => repeatRow(entry, field, paper), 50),
    ],
  });
}

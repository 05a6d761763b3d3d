// A small drawing of a group: the kept item in the middle, and weaker matches further out.

const MOST_NODES = 24;

function graph(group) {
  const drawn = group.duplicates.slice(0, MOST_NODES), places = new Map([[group.kept, [0, 0]]]);
  drawn.forEach(({ item, score }, at) => {
    const angle = (2 * Math.PI * at) / Math.max(drawn.length, 3) - 0.5;
    const radius = 28 + 18 * Math.min(1, 2 * (1 - (score ?? 0)));
    places.set(item, [1.5 * radius * Math.cos(angle), radius * Math.sin(angle)]);
  });
  function line(a, b, kind) {
    const [[x1, y1], [x2, y2]] = [places.get(a), places.get(b)];
    return svg("line", { x1, y1, x2, y2, class: kind });
  }
  const between = [...new Set(drawn.flatMap(({ item }) => item.links))].filter((link) =>
    [link.a, link.b].every((item) => item !== group.kept && places.has(item)) && reaches(link, state.stop) && !link.conflict);
  const dots = [...places].map(([item, [cx, cy]], at) =>
    svg("circle", { cx, cy, r: at ? 5 : 9, class: at ? "duplicate" : "kept" }, svg("title", {}, `${item.id}: ${label(item)}`)));
  return svg("svg", { class: "graph", viewBox: "-78 -54 156 108", role: "img", "aria-label": "The matches within this group" },
    between.map((link) => line(link.a, link.b, "between")),
    drawn.map(({ item, match }) => match && line(group.kept, item, "direct")),
    dots);
}

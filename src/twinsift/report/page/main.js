// The frame around the views: tabs, search, downloads and printing.

const [summary, updateSummary] = overview(move);
const tabs = el("nav.screen"), controls = el("span"), stage = el("div.screen", { id: "view" }), paper = el("div.paper");
const leftOut = (id, lines) => lines.length > 0 && el("aside", { id }, el("b", "What is left out"), el("ul", lines.map((line) => el("li", line))));
const ofDuplicates = el("div.overview", summary, leftOut("left-out", data.leftOut));
const partial = data.others ? [] : ["The CSV download holds only the rows of the tab “Items shown”. For every row, run twinsift with --table FILE."];
const ofStories = data.stories && el("div", leftOut("stories-left-out", [...data.stories.leftOut, ...partial]));
const saveMarks = el("button", { id: "save-marks", onclick: downloadMarks });
const search = el("input", {
  type: "search", placeholder: "Search words, ids or addresses", "aria-label": "Search", autocomplete: "off",
  oninput() {
    state.query = search.value.trim().toLowerCase();
    drawView();
  },
});

function move(at) {
  state.stop = stopAt(at);
  updateSummary();
  drawView();
}

function show(view) {
  state.view = view;
  ofDuplicates.hidden = Boolean(view.ofStories);
  if (ofStories) ofStories.hidden = !view.ofStories;
  fill(controls, view.controls?.(drawView));
  drawView();
}

function drawTabs() {
  for (const view of views) {
    view.tab ??= tabs.appendChild(el("button", { id: `tab-${view.id}`, onclick: () => show(view) }));
    fill(view.tab, view.name, el("span", number(view.entries().length))).setAttribute("aria-current", view === state.view);
  }
  const count = allMarks().length;
  fill(saveMarks, `Download marks${count ? ` (${number(count)})` : ""}`).disabled = !count && !honoured.size;
}

function drawView() {
  const entries = state.view.entries();
  drawTabs();
  fill(stage, entries.length ? state.view.draw(entries, false) : el("p.empty", state.query ? "Nothing here has those words." : state.view.empty));
}

document.addEventListener("marks", () => {
  drawTabs();
  stage.querySelectorAll("button.mark").forEach(showMark);
});
addEventListener("beforeprint", () =>
  fill(paper, state.query && el("p", `Only what has the words “${state.query}”.`), views.filter((view) => view.ofStories === state.view.ofStories).map((view) => {
    const entries = view.screenOnly && view !== state.view ? [] : view.entries();
    return entries.length > 0 && [el("h3", `${view.name} (${number(entries.length)})`), view.draw(entries, true)];
  })));
addEventListener("afterprint", () => fill(paper));

fill(document.getElementById("report"),
  el("div.actions.screen",
    el("button", { id: "save-table", onclick: downloadTable }, data.others ? "Download table (CSV)" : "Download the rows shown (CSV)"),
    saveMarks,
    el("button", { onclick: () => print() }, "Print")),
  // Among stories, the slider belongs to the other tabs, and so comes under them.
  data.stories ? [storyFigures(), tabs, ofStories, ofDuplicates] : [ofDuplicates, tabs],
  el("div.screen", el("div.tools", search, controls)),
  stage,
  paper);
state.view = views[0];
move(data.own);
show(views[0]);

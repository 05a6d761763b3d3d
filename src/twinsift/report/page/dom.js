// Building blocks. Every string becomes a text node, so nothing in the data can run.

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  return fill(node, children);
}

function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
  return node;
}

// As in el("p.quiet", { title: "..." }, "text", node). The attributes may be left out.
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  return filled(node, children[0]?.constructor === Object ? children.shift() : {}, children);
}

function svg(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const number = (count) => count.toLocaleString("en");
const plural = (count, noun) => noun + (count === 1 ? "" : "s");
const counted = (count, noun) => `${number(count)} ${plural(count, noun)}`;
// Rounded down, so that a near miss never seems to reach the threshold.
const percent = (score) => `${Math.floor(score * 1000 + 1e-6) / 10}%`;
const chip = (text, tone = "plain") => el(`span.chip.${tone}`, text);

function address(url, text = url) {
  const whole = /^https?:\/\/\S+$/i.test(url) && !url.endsWith("…");
  return whole ? el("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, text) : text;
}

function download(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// A list that grows on request. On paper it says how much it leaves out.
function paged(entries, draw, step, list = el("div.list"), grown = () => {}) {
  const rest = el("p.more");
  let shown = 0;
  function grow() {
    list.append(...entries.slice(shown, shown + step).map(draw));
    shown += step;
    grown();
    const left = entries.length - shown;
    fill(rest, left > 0 && [
      el("button", { onclick: grow }, `Show more (${number(left)} left)`),
      el("span.paper", `${number(left)} more are not printed.`),
    ]);
  }
  grow();
  return [list, rest];
}

// A row whose body is drawn when it is first opened. `opened` remembers it across redrawing.
const opened = new Set();
function expandable(key, attributes, summary, body, open = false) {
  const node = el("details.row", attributes, el("summary", summary));
  const draw = () => node.children.length === 1 && node.append(el("div.body", body()));
  node.open = open || opened.has(key);
  if (node.open) draw();
  node.firstChild.addEventListener("click", () => {
    opened[node.open ? "delete" : "add"](key);
    draw();
  });
  return node;
}

// A menu of orders, each a name and a comparison. The first is chosen at the start.
function sorter(orders) {
  let [order] = Object.keys(orders);
  function control(redraw) {
    const options = Object.entries(orders).map(([key, [name]]) => el("option", { value: key, selected: key === order }, name));
    function onchange(event) {
      order = event.target.value;
      redraw();
    }
    return el("label.choice", "Sort", el("select", { onchange }, options));
  }
  return { control, sorted: (entries) => entries.sort(orders[order][1]) };
}

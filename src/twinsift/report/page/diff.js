// The words in which two texts differ. It is a reading aid: scores come from the library.

const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}";
const LETTER = `(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}]`;
const WORD = new RegExp(`[${UNSPACED}]|(?:${LETTER}|(?<=\\d)[.,](?=\\d)|(?<!\\S)[-−](?=\\d))+|\\p{S}|%`, "gu");
const MOST_CELLS = 16_000_000;
// A shared stretch of more than `long` words is folded, but for `context` words at each end.
const FOLDS = { screen: { context: 25, long: 120 }, paper: { context: 10, long: 40 } };

function wordsOf(text) {
  return Array.from(text.matchAll(WORD), (word) => ({
    key: word[0].normalize("NFKC").toLowerCase(),
    start: word.index,
    end: word.index + word[0].length,
    shared: false,
  }));
}

// Flags the words of a longest common subsequence.
function align(a, b) {
  let first = 0, n = a.length, m = b.length;
  const share = (x, y) => (x.shared = y.shared = true);
  for (; first < Math.min(n, m) && a[first].key === b[first].key; first++) share(a[first], b[first]);
  while (first < Math.min(n, m) && a[n - 1].key === b[m - 1].key) share(a[--n], b[--m]);
  [a, b] = [a.slice(first, n), b.slice(first, m)];
  const codes = new Map([...a, ...b].map((word, at) => [word.key, at]));
  const [x, y] = [a, b].map((words) => Int32Array.from(words, (word) => codes.get(word.key)));
  if (x.length * y.length > MOST_CELLS) {
    // Too long to align: a word is shared if the other text has it anywhere.
    for (const [words, own, other] of [[a, x, new Set(y)], [b, y, new Set(x)]])
      words.forEach((word, at) => (word.shared = other.has(own[at])));
    return;
  }
  const width = y.length + 1, longest = new Uint16Array((x.length + 1) * width);
  for (let i = x.length - 1; i >= 0; i--)
    for (let j = y.length - 1, at = i * width + j; j >= 0; j--, at--)
      longest[at] = x[i] === y[j] ? longest[at + width + 1] + 1 : Math.max(longest[at + width], longest[at + 1]);
  for (let i = 0, j = 0; i < x.length && j < y.length; ) {
    if (x[i] === y[j]) share(a[i++], b[j++]);
    else if (longest[(i + 1) * width + j] >= longest[i * width + j + 1]) i++;
    else j++;
  }
}

// The text with its own words marked, and its long shared stretches folded.
function highlighted(text, words, { context, long }) {
  const parts = [];
  let done = 0;
  const cut = (end) => text.slice(done, (done = end));
  for (let first = 0, next = 0; first < words.length; first = next) {
    while (next < words.length && words[next].shared === words[first].shared) next++;
    if (!words[first].shared) {
      parts.push(cut(words[first].start), el("mark", cut(words[next - 1].end)));
    } else if (next - first > long) {
      parts.push(cut(words[first + context].start));
      const hidden = cut(words[next - context].start);
      const unfold = (event) => event.target.replaceWith(hidden);
      parts.push(el("button.fold", { onclick: unfold }, `${number(next - first - 2 * context)} words in common`));
    }
  }
  return [...parts, cut(text.length)];
}

function differences(left, right, paper) {
  const texts = [left, right].map((text) => (text ?? "").trim());
  const words = texts.map(wordsOf);
  align(...words);
  return texts.map((text, side) => highlighted(text, words[side], paper ? FOLDS.paper : FOLDS.screen));
}

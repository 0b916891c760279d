// The worker behind the search box. It ranks the sections of the index that search.py writes.
// The theme's own worker takes each word for a prefix and knows no stems, so it cannot rank a question.
importScripts("lunr.js");

const [SETUP, READY, QUERY, RESULT] = [0, 1, 2, 3]; // the theme's messages
const BOOSTS = { title: 3, rows: 2, text: 1 };
const WHOLE_TITLE = 2.5; // under a guide's weight, so that a guide on the subject beats a rule of that name
const PAGE_TOP = 0.8; // the top of a page names every subject that its sections explain
const EXCERPT = 220; // characters
// Chinese and Japanese have no spaces, so each of their characters counts as a word.
const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}";
const PART = `(?:(?![${UNSPACED}])[\\p{L}\\p{N}])+`;
const WORD = new RegExp(`[${UNSPACED}]|${PART}(?:[-_]${PART})*`, "gu");
const JOINT = /[-_]|(?<=\p{Ll})(?=\p{Lu}\p{Ll})/u;

const known = new Map(); // the terms of each word, since stemming is most of the work
let index, sections;

// One term for "synchronise" and "synchronization", and for "neighbours" and "neighbor".
function term(word) {
  const american = word.replace(/(?<=.{3}[iy])s(?=(e|ed|ers?|es|ing|ations?)$)/, "z").replace(/(?<=.{3})our/, "or");
  return lunr.stemmer(new lunr.Token(american)).toString();
}

// A compound counts whole and in parts, so that "warmup" finds "warm-up" and "data loader" finds DataLoader.
function termsOfWord(word) {
  if (!known.has(word)) {
    const parts = word.split(JOINT).map((part) => part.toLowerCase());
    const spellings = parts.length > 1 ? [parts.join(""), ...parts] : parts;
    known.set(word, spellings.filter((each) => lunr.stopWordFilter(new lunr.Token(each))).map(term));
  }
  return known.get(word);
}

const termsOf = (text) => (text.match(WORD) ?? []).flatMap(termsOfWord);

function setUp(docs) {
  sections = new Map(docs.map((doc) => [doc.location, doc]));
  index = lunr(function () {
    this.tokenizer = (text) => termsOf(text).map((each) => new lunr.Token(each));
    this.pipeline.reset();
    this.searchPipeline.reset();
    this.b(0.3); // little penalty for length, since the longest sections are the guides'
    this.ref("location");
    for (const [field, boost] of Object.entries(BOOSTS)) this.field(field, { boost });
    for (const doc of docs) this.add(doc);
  });
}

// The sections that hold any of the words, best first. A last word that no page has may be half typed.
function rank(words) {
  const hits = new Map();
  const queries = [...new Set(termsOf(words))].map((each) => index.query((query) => query.term(each)));
  if (!queries.at(-1)?.length) {
    const begun = words.match(WORD)?.at(-1).toLowerCase();
    if (begun) queries.push(index.query((query) => query.term(`${begun}*`)));
  }
  for (const results of queries) {
    const rarity = Math.log(1 + sections.size / results.length);
    for (const { ref, score, matchData } of results) {
      const hit = hits.get(ref) ?? { location: ref, sum: 0, rarity: 0, found: new Set() };
      hit.sum += score;
      hit.rarity += rarity;
      for (const each of Object.keys(matchData.metadata)) hit.found.add(each);
      hits.set(ref, hit);
    }
  }
  const scored = [...hits.values()].map((hit) => {
    const { title, boost } = sections.get(hit.location);
    const named = String(termsOf(title)) === String(termsOf(words)) ? WHOLE_TITLE : 1;
    const place = hit.location.includes("#") ? 1 : PAGE_TOP;
    // Holding more of the words, and the rarer ones, counts for more than repeating one.
    return { ...hit, score: hit.sum * hit.rarity * boost * named * place };
  });
  return scored.sort((a, b) => b.score - a.score);
}

const escaped = (text) => text.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt()};`);

function marked(text, found) {
  const pieces = text.split(new RegExp(`(${WORD.source})`, "u"));
  const isFound = (word) => termsOfWord(word).some((each) => found.has(each));
  return pieces.map((piece, at) => (at % 2 && isFound(piece) ? `<mark>${piece}</mark>` : escaped(piece))).join("");
}

// The sentence or table row that holds most of the words.
function excerpt(section, found) {
  const count = (line) => new Set(termsOf(line).filter((each) => found.has(each))).size;
  const lines = `${section.text}\n${section.rows}`.split(/\n|(?<=[.?]) (?=\p{Lu})/u);
  const best = lines.reduce((a, b) => (count(b) > count(a) ? b : a));
  return `<p>${marked(best.length > EXCERPT ? `${best.slice(0, EXCERPT)}…` : best, found)}</p>`;
}

// For each page its hits, best first, as the theme wants them: the page itself is always among them.
function search(words) {
  const item = ({ location, score, found }) => {
    const section = sections.get(location);
    return { location, score, terms: {}, title: marked(section.title, found), text: excerpt(section, found) };
  };
  const pages = new Map();
  for (const hit of rank(words).slice(0, 100)) {
    const [page] = hit.location.split("#");
    pages.set(page, [...(pages.get(page) ?? []), hit]);
  }
  return [...pages].map(([page, hits]) => {
    const top = hits.some((hit) => hit.location === page) ? [] : [{ location: page, score: 0, found: new Set() }];
    return [...hits, ...top].map(item);
  });
}

onmessage = ({ data: { type, data } }) => {
  if (type === SETUP) {
    setUp(data.docs);
    postMessage({ type: READY });
  } else if (type === QUERY) {
    postMessage({ type: RESULT, data: { items: search(data) } });
  }
};

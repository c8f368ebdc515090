"use strict";
// Text becomes terms as in search/analysis.py, which made the index. A test holds the two together.

const UNSPACED = "\\p{sc=Han}\\p{sc=Hira}\\p{sc=Kana}ー\\p{sc=Hang}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmr}\\p{sc=Mymr}";
const SCRIPT_RUNS = new RegExp(
  `(?<unspaced>[${UNSPACED}]+)|(?<latin>[\\p{sc=Latin}\\u0300-\\u036f\\d_+]+)|(?:(?![${UNSPACED}\\p{sc=Latin}])[\\p{L}\\p{M}])+`,
  "gu",
);
const IDENTIFIER_PARTS = /[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+/g;
const FOLDED = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ð: "d", þ: "th", ı: "i" };
const LONGEST_WORD = 60;

// The index's stems of words for which porter2 has another, or none. index.js fills it.
const knownStems = new Map();
const stemOf = (word) => knownStems.get(word) ?? porter2.stem(word);

const pairsOf = (items) => items.slice(1).map((item, n) => [items[n], item]);
const sum = (numbers) => [...numbers].reduce((a, b) => a + b, 0);
const findAll = (pattern, text) => [...text.matchAll(pattern)].map((match) => match[1] ?? match[0]);
const isAscii = (text) => /^[\0-\x7f]*$/.test(text);

// A pattern that was written for Python, where \w and \b know the letters of every script.
function pythonPattern(source, flags = "g") {
  const letters = "\\p{L}\\p{N}_";
  const boundary = `(?:(?<=[${letters}])(?![${letters}])|(?<![${letters}])(?=[${letters}]))`;
  const outside = { "\\w": `[${letters}]`, "\\b": boundary };
  const inside = (set) => set.replace(/\\./g, (escape) => (escape === "\\w" ? letters : escape));
  return new RegExp(source.replace(/\\.|\[(?:\\.|[^\]\\])*\]/g, (part) => outside[part] ?? inside(part)), `u${flags}`);
}

function isVolatile(word) {
  if (/^\d+$/.test(word)) return word.length > 5;
  if (word.startsWith("0x")) return word.length > 10;
  return word.length > LONGEST_WORD || /^[\da-f]{7,}$/i.test(word);
}

function asciiTerms(word) {
  if (/^[a-z]+\+\+$/i.test(word)) return [word.toLowerCase()];
  if (word.includes("+")) return word.split("+").flatMap(asciiTerms);
  if (isVolatile(word)) return [];
  let parts = word.match(IDENTIFIER_PARTS) ?? [];
  if (parts.length > 1) parts = [parts.join(""), ...parts.filter((p) => p.length > 1 && !isVolatile(p))];
  return parts.map((part) => stemOf(part.toLowerCase()));
}

function runTerms({ 0: run, groups }) {
  if (groups.unspaced) return [...run].length > 1 ? pairsOf([...run]).map((pair) => pair.join("")) : [run];
  if (isAscii(run)) return asciiTerms(run);
  if (run.length > LONGEST_WORD) return [];
  const lower = run.toLowerCase();
  if (!groups.latin) return [knownStems.get(lower) ?? lower];
  const bare = lower.normalize("NFD").replace(/\p{M}/gu, "");
  return [stemOf(bare.replace(/./gu, (letter) => FOLDED[letter] ?? letter))];
}

const wordTerms = (word) =>
  isAscii(word) ? asciiTerms(word) : [...word.normalize("NFKC").matchAll(SCRIPT_RUNS)].flatMap(runTerms);

function wordsOf(text) {
  const spelled = text.replace(/(ca)?n['’]t/gi, (_, ca) => (ca ? "cannot" : " not"));
  return spelled.match(/[\w+\u0080-\uffff]+/g) ?? [];
}

const termsOf = (text) => wordsOf(text).flatMap(wordTerms);

// Without the terms that are only parts of an identifier.
const wholeTermsOf = (text) =>
  new Set(wordsOf(text).flatMap((word) => wordTerms(word).slice(0, isAscii(word) ? 1 : undefined)));

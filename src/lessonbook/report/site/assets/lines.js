// An output as scored lines, as in failures/lines.py, under the same weights.

const [LIKELY, ORDINARY] = [-1.5, -3.5];
const MOST_LINES = 4000;
const WORD_COUNTS = [0, 1, 2, 3, 3, 5, 5, 5, 8, 8, 8, 8, 8, 8, 14];

const isAlpha = (text) => /^\p{L}+$/u.test(text);
const isAlarmingWord = (word, { causeWeights }) => isAlpha(word) && causeWeights.get(word) >= 0.6;
const isUpper = (text) => /\p{Lu}/u.test(text) && !/\p{Ll}/u.test(text);
const hasAlphanumeric = (text) => /[\p{L}\p{N}]/u.test(text);

function readLines(output, settings) {
  const lines = new Map(); // of lines that differ only in numbers, the first stands for all
  for (const printed of output.split(/[\n\r]/)) {
    const plain = printed.replace(/\x1b\[[0-?]*[ -/]*[@-~]|[\u00ad\u200b\u2060\ufeff]/g, "");
    for (const piece of plain.match(/.{1,1000}$|.{1,999} |.{1000}/g)?.filter((each) => each.trim()) ?? []) {
      const pattern = piece.trim().replace(/\d/g, "");
      if (!lines.has(pattern)) lines.set(pattern, { printed: piece.trimEnd(), times: 0, isRed: false });
      lines.get(pattern).times++;
      lines.get(pattern).isRed ||= /\x1b\[(?:\d+;)*[39]1(?:;\d+)*m/.test(printed);
    }
  }
  const kept = [...lines.values()];
  kept.splice(MOST_LINES / 4, kept.length - MOST_LINES);
  return scored(kept, settings);
}

function scored(lines, { patterns, causeWeights }) {
  const prefixes = lines.map((line) => line.printed.matchAll(patterns.runner).next().value[0]);
  const read = lines.map((line, n) => signalsOf(line.printed, prefixes[n]));
  return lines.map(({ printed, ...line }, n) => {
    const beside = (side, other) => other?.outline.map((each) => `${side} ${each}`) ?? [];
    const signals = [...read[n].signals, ...beside("after", read[n - 1]), ...beside("before", read[n + 1])];
    const fitted = sum(signals.map((signal) => causeWeights.get(signal) ?? 0));
    const own = namesFailedTest(printed) ? Math.max(fitted, -1) : fitted;
    const score = own >= ORDINARY && printed.search(patterns.sourceCode) === 0 ? ORDINARY - 1 : own;
    const [depth, innerDepth] = [printed, printed.slice(prefixes[n].length)].map((text) => text.search(/\S|$/));
    return { ...line, printed, text: printed.trim(), depth, innerDepth, signals, score };
  });
}

// Whether a test runner marks one test as failed here, and not a file, a package or a build.
function namesFailedTest(line) {
  const words = line.match(/\S+/g) ?? [];
  const isMark = (word) => /^(?:FAIL(?:ED)?|\(fail\)|\[FAIL(?:ED)?\]|[✗✘✕×]):*$/.test(word);
  if (![...words.slice(0, 2), ...words.slice(-1)].some(isMark)) return false;
  const shapes = words.map((word) => readWord(word)[0]);
  const isNamed = line.includes("::") || shapes.includes("AaA") || shapes.includes("a_a");
  return isNamed || shapes.filter((shape) => shape === "a").length > 2;
}

// Whether a line is an error by itself. Any sentence scores fairly well, so it takes a word.
function readsAsError(text, settings) {
  const [{ signals, score }] = scored([{ printed: text }], settings);
  const isAlarming = (signal) => /^first (?:a\.A|AaA):$/.test(signal) || isAlarmingWord(signal, settings);
  return score > (signals.some(isAlarming) ? LIKELY : 2);
}

function signalsOf(line, prefix) {
  const rest = line.slice(prefix.length);
  const [before, read] = [prefix, rest].map((text) => (text.match(/\S+/g) ?? []).slice(0, 32).map(readWord));
  const [shapes, words] = [read.map(([shape]) => shape), read.flatMap(([, found]) => found)];
  const worded = (3 * words.length) / Math.max(read.length, words.length, 1);
  const last = rest.slice(-1);
  const outline = [
    `first ${shapes[0] ?? ""}`,
    `opens ${read[0]?.[1][0] ?? ""}`,
    `last ${hasAlphanumeric(last) ? "a" : last}`,
    `indented ${/^\s/.test(rest) ? "True" : "False"}`,
  ];
  const signals = new Set([
    "constant",
    ...before.flatMap(([, found]) => found.map((word) => `prefix ${word}`)),
    ...words,
    ...pairsOf(words).map((pair) => pair.join(" ")),
    ...read.filter(([shape, found]) => found.length && shape.endsWith(":")).map(([, found]) => `${found[0]}:`),
    ...shapes.map((shape) => `has ${shape}`),
    `begins ${shapes.slice(0, 2).join(" ")}`,
    `words ${WORD_COUNTS[words.length] ?? WORD_COUNTS.at(-1)}`,
    `worded ${worded % 2 === 0.5 ? worded - 0.5 : Math.round(worded)}`, // Python rounds a half to even
    ...outline,
  ]);
  return { signals, outline };
}

// The shape of a run of characters between spaces, and the words in it.
function readWord(text) {
  const core = text.replace(/^[([{<*_'"`‘“«„]+/, "").replace(/[)\]}>*_'"`’”»,.;:!?]+$/, "");
  const ending = /[:：]$/.test(text) ? ":" : "";
  if (/[\u2e80-\uffff]/.test(core)) {
    const pairs = pairsOf([...core]).filter((pair) => pair.every((each) => each >= "\u2e80"));
    return [`a${ending}`, pairs.map((pair) => pair.join(""))];
  }
  if (!hasAlphanumeric(core)) return [text[0], []];
  const isQuoted = /^['"`‘“«„]/.test(text) && /[\]}>*_'"`’”»!]$/.test(text.replace(/[,.;:)?]+$/, ""));
  if (isQuoted) return [`'a'${ending}`, []];
  const [shape, words] = /^\p{L}[\p{L}'-]*$/u.test(core) ? readLetters(core) : readValue(core);
  return [shape + ending, words];
}

function readLetters(core) {
  const word = core.toLowerCase();
  if (isUpper(core)) return ["A", [word]];
  if (core.slice(1) === core.slice(1).toLowerCase()) return [/^\p{Ll}/u.test(core) ? "a" : "Aa", [word]];
  return ["AaA", [word.slice(core.search(/\p{Lu}\P{Lu}*$/u)), word]];
}

function readValue(core) {
  const [name, place = ""] = core.split(/[:(]/);
  const last = core.split(/\.|::/).at(-1);
  if (/^\d/.test(core) && !core.includes("/")) return ["9", [core === "0" ? "0" : "9"]];
  if (name.includes(".") && /^\d/.test(place)) return ["a.a:9", []];
  if (/[/\\]/.test(core)) return [core.includes("://") ? "url" : "a/a", []];
  if (core[0] === "-") return ["-a", []];
  if (isAlpha(last) && isUpper(last[0])) return ["a.A", readLetters(last)[1]];
  if (isUpper(core)) return [/\d$/.test(core) ? "A9" : "A_A", []];
  const mark = [..."=([._"].find((each) => core.includes(each)) ?? "9";
  return [`a${mark}a`, mark === "[" ? [core.split("[")[0].toLowerCase()] : []];
}

// A pasted failure becomes weighted terms, as in search/query.py. None of it is syntax.

const [PLAIN, NOISE] = [0.5, 0.15];
const MOST_CHARACTERS = 12000;

// Stack frames and quoted source code, which only their layout tells.
function framesAndCode(lines) {
  const hasPointer = lines.some((line) => line.text.includes("^"));
  return lines.slice(1).flatMap((line, n) => {
    const [before, after] = [lines[n], lines[n + 2]];
    if (line.depth && line.score < ORDINARY && /\.\w+[:(]\d|, line \d|:\d+:\d/.test(line.text)) {
      const isHeading = before.score < ORDINARY && before.text.endsWith(":") && before.depth < line.depth;
      return [line, ...(isHeading ? [before] : []), ...(after?.depth > line.depth ? [after] : [])];
    }
    if (n && /^~*\^[~^]*$/.test(line.text)) return [before];
    return hasPointer && /^>? ?\d+(?::| +\|)(?: |$)/.test(line.text) ? [line] : [];
  });
}

// Any sentence scores fairly well, so it takes a word that tells of an error to count more.
function lineWeight(line, settings) {
  const isAlarming = (word) => isAlarmingWord(word, settings);
  if (!line.signals.some(isAlarming)) return PLAIN;
  if (isAlarming(line.text.split(": ")[0].trim().toLowerCase())) return 1;
  return 1 - (1 - PLAIN) * Math.min(Math.max(LIKELY - line.score, 0) / 3, 1);
}

// Whether a sentence was broken for its length, and goes on in the following line.
const isWrapped = (line, following) =>
  line?.depth === following.depth && /^.{50,138}[^.!?)\]]$/u.test(line.text) && /^\P{Lu}.* /u.test(following.text);

class Query {
  constructor(text, settings) {
    const read = readLines(text, settings);
    this.patterns = settings.patterns;
    const cause = causeOf(read, settings);
    this.lines = this.weightedLines(read, cause, settings);
    this.said = this.lines.filter((line) => line.weight >= PLAIN);
    this.codes = codesIn(this.said.map((line) => line.text));
    this.weights = this.termWeights();
    this.fixedTerms = termsOf(this.withoutValues(this.said.map((line) => line.text).join(" ")));
    this.spelled = ` ${this.lines.flatMap((line) => line.terms).join(" ")} `;
    this.symbols = new Set(this.lines.flatMap((line) => findAll(this.patterns.symbol, line.text)));
    this.printedError = this.findPrintedError(cause, settings);
  }

  withoutValues = (text) => text.replace(this.patterns.value, " ");
  lastingTerms = (text) => termsOf(text.replace(this.patterns.incidental, " "));

  // The values that say what failed: quoted names, and the names of options and settings.
  namesGiven = (text) =>
    [this.patterns.quoted, this.patterns.setting, /(?<!\S)--?\w[\w-]*/g].flatMap((each) => findAll(each, text));

  weightedLines(lines, cause, settings) {
    const noise = new Set(framesAndCode(lines));
    lines.forEach((line, n) => {
      const before = lines[n - 1];
      line.fromEnd = Math.min(3 * n, lines.length - n);
      if (line.text === cause || !(n || line.text.endsWith(":"))) line.weight = 1;
      else if (noise.has(line)) line.weight = NOISE;
      else line.weight = Math.max(lineWeight(line, settings), isWrapped(before, line) ? before.weight : 0);
    });
    // Of a long log, the weightiest lines are kept, and of those the ones nearest to an end.
    const order = [...lines].sort((a, b) => b.weight - a.weight || a.fromEnd - b.fromEnd);
    let room = MOST_CHARACTERS;
    const kept = new Set(order.filter((line) => (room -= line.text.length) >= 0));
    return lines.filter((line) => kept.has(line)).map((line) => ({ ...line, terms: termsOf(line.text) }));
  }

  termWeights() {
    const [weights, repeats] = [new Map(), new Map()];
    for (const line of this.lines) {
      const [lasting, whole] = [new Set(this.lastingTerms(line.text)), wholeTermsOf(line.text)];
      for (const term of new Set(line.terms)) {
        const isNumber = /^\d+$/.test(term) && term.length !== 3; // three digits may be a status
        const own = isNumber ? 0.5 : whole.has(term) && term < "\u2e80" ? 1 : 0.75;
        const weight = line.weight * own * (lasting.has(term) ? 1 : 0.5);
        weights.set(term, Math.max(weight, weights.get(term) ?? 0));
        if (line.weight >= PLAIN) repeats.set(term, (repeats.get(term) ?? 0) + 1);
      }
    }
    for (const [term, count] of repeats) {
      weights.set(term, weights.get(term) * (1 + 0.2 * Math.log(Math.min(count, 10))));
    }
    return weights;
  }

  // The most telling line of a program's output. A description has none.
  findPrintedError(line, settings) {
    const terms = this.lastingTerms(line);
    if (!terms.length || !(this.lines.length > 1 || (line.includes(": ") && readsAsError(line, settings)))) return null;
    return { terms, fixed: wholeTermsOf(wordingOf(line)) };
  }
}

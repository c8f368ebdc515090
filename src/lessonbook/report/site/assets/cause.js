// The line that says why a command failed, as in failures/ranking.py, under the same weights.

const LONG_OUTPUT = 80;
const [NEAR, NEARBY, FAR] = [3, 20, 200]; // lines
const [LOWEST, HOPELESS] = [-8, -5]; // scores

function causeOf(lines, { patterns, shortWeights, longWeights }) {
  const [size, scores] = [lines.length, lines.map((line) => Math.max(line.score, LOWEST))];
  const places = (test) => [...lines.keys()].filter((at) => test(lines[at], at));
  const next = (among, at, otherwise) => among.find((each) => each > at) ?? otherwise;
  const previous = (among, at, otherwise) => among.findLast((each) => each < at) ?? otherwise;
  const between = (among, start, end) => among.filter((each) => start <= each && each < end).length;
  const best = (start, end) => Math.max(LOWEST, ...scores.slice(Math.max(start, 0), end));

  const least = Math.max(Math.min(best(0) - 2.5, 0), ORDINARY);
  const errors = places((_, at) => scores[at] > least);
  const endings = places((line) => line.printed.toLowerCase().search(patterns.ending) >= 0);
  const steps = places((line) => line.printed.startsWith("$ "));
  const failing = places((line) => /fail/i.test(line.text));
  const reds = places((line) => line.isRed);
  const ordinary = places((line) => line.score < ORDINARY && !line.innerDepth);
  const last = places((line, at) => line.score > LIKELY && !endings.includes(at)).at(-1) ?? 0;
  const progress = (start, end) => Math.log1p(between(ordinary, start + 1, Math.min(end, start + 30)));
  const toEnd = lines.map((_, at) => next(endings, at, size) - at);

  function worth(at) {
    const [line, score, earlier] = [lines[at], scores[at], previous(errors, at, at)];
    const laterEndings = between(endings, at + 1, size);
    const [opening, nearby] = [line.text.split(/\s/)[0], lines.slice(Math.max(at - NEARBY, 0), at + NEARBY + 1)];
    const signals = {
      score,
      "score beyond doubt": Math.max(score - 3, 0),
      "better later": best(at) - score,
      "better earlier": best(0, at + 1) - score,
      "best just before": best(at - NEAR, at),
      "best just after": best(at + 1, at + 1 + NEAR),
      "errors before": Math.log1p(between(errors, 0, at)),
      "errors after": Math.log1p(between(errors, at + 1, size)),
      "last error": at === last,
      "progress before": progress(earlier, at),
      "progress after": progress(at, next(errors, at, at)),
      "progress to the last error": progress(at, last),
      "under an error": line.innerDepth > lines[earlier].innerDepth,
      "has details": lines[at + 1]?.innerDepth > line.innerDepth,
      "lines since a fail": Math.log(Math.min(at - previous(failing, at, -FAR), FAR)),
      "lines to a fail": Math.log(Math.min(next(failing, at, at + FAR) - at, FAR)),
      "is an ending": endings.includes(at),
      "lines to the ending": Math.log(toEnd[at]),
      "near the ending": toEnd[at] <= 10,
      "endings after": Math.log1p(laterEndings),
      "after all endings": endings.length > 0 && !laterEndings,
      "in an earlier step": next(steps, at, size) < at + toEnd[at],
      "lines after": Math.log(size - at),
      "red lines near": Math.log1p(between(reds, at - 5, at + 5)),
      times: Math.log(line.times),
      "failed test": namesFailedTest(line.text),
      indented: line.depth > 0,
      "lines that begin alike": Math.log(nearby.filter((each) => each.text.startsWith(opening)).length),
    };
    return sum((size > LONG_OUTPUT ? longWeights : shortWeights).map(([name, weight]) => weight * signals[name]));
  }

  const hopeful = best(0) > HOPELESS ? places((line) => line.score > HOPELESS) : [...lines.keys()];
  const hope = (at) => scores[at] - Math.log(toEnd[at]);
  const likeliest = hopeful.sort((a, b) => hope(b) - hope(a)).slice(0, 40);
  const [first] = likeliest.map((at) => ({ at, worth: worth(at) })).sort((a, b) => b.worth - a.worth || a.at - b.at);
  return lines[first?.at]?.text ?? "";
}

// The words that the program wrote, without any value that it filled in, as in failures/identity.py.
function wordingOf(line) {
  const code = /\b(errno|code|status|http|error|returned)[:= ]+(\d{1,4})\b(?![.:-]\d)/gi;
  const quotedWord = pythonPattern(/(?<!\w)['"`‘“][^\s'"`’”]*['"`’”](?!\w)/.source);
  return line
    .replace(code, "$1 E$2")
    .replace(quotedWord, " ")
    .split(/[\s(),;[\]{}<>]+/)
    .map((word) => word.split("=")[0].replace(/^[.:!?'"`*]+|[.:!?'"`*]+$/g, ""))
    .map((word) => (/^[\w.]+(?:Error|Exception)$/.test(word) ? word.split(".").at(-1) : word))
    .filter((word) => /^(?:[\p{L}_][\p{L}_'-]*|[A-Z]{1,4}-?\d{1,5})$/u.test(word))
    .join(" ")
    .toLowerCase();
}

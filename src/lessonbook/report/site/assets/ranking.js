// The order of the candidates, and how sure it is, as in search/ranking.py, under the same weights.

const SUREST_LITERAL = 0.95;
const CHECKED_FOR_COPIES = 6;

const weighted = (signals, weights) => sum(Object.entries(weights).map(([name, w]) => w * (signals[name] ?? 0)));

function overlap(one, other) {
  const [own, others] = [split(one), new Set(split(other))];
  const shared = own.filter((term) => others.has(term)).length;
  return shared / Math.max(own.length + others.size - shared, 1);
}

// A translation has the same file name, and few of the same words.
function isCopy(one, other) {
  const [name, otherName] = [one, other].map(({ card }) => card.id.split("/").at(-1));
  return overlap(one.card.body, other.card.body) >= (name === otherName ? 0.15 : 0.6);
}

// How likely a lesson is right on its quoted text alone.
const literal = (signals, worth = 1) =>
  SUREST_LITERAL * (signals.is_title || signals.named ? 1 : 1 - Math.exp(-((worth * signals.quoted_error) ** 2)));

function confidenceOf(signals, weights) {
  let fitted = 1 / (1 + Math.exp(-weighted(signals, weights.confidence)));
  if (signals.other_error) fitted = Math.min(fitted, 0.9 * weights.match);
  const confidence = 1 - (1 - fitted) * (1 - literal(signals, 0.6));
  return Math.max(confidence, signals.query_covered >= 0.6 ? weights.possible : 0);
}

// One error can have several causes, and a few words fit many lessons. Neither is a match.
function fitsAsWell(rival, own) {
  if (rival === own || own.signals.is_title || own.signals.named > rival.signals.named) return false;
  if ((own.card.projects.length && !rival.card.projects.length) || rival.card.isStarter > own.card.isStarter) return false;
  const isAlike = own.quotes.length
    ? own.quotes.every((quote) => rival.quotes.some((each) => ` ${each}`.includes(` ${quote}`)))
    : own.signals.few_words &&
      [...own.summarised.keys()].every((term) => rival.summarised.has(term)) &&
      rival.signals.query_covered >= own.signals.query_covered;
  if (!isAlike || sum(own.summarised.values()) - sum(rival.summarised.values()) >= 0.4) return false;
  return overlap(...[own, rival].map(({ card }) => card.remedy || card.body)) < 0.4;
}

function putInOrder(found, weights) {
  for (const { signals } of found) signals.score = weighted(signals, weights.order);
  // The team's lessons go before the starter lessons, and a project's before a general one.
  const starterLoses = found.some(({ card, quotes }) => quotes.length && !card.isStarter) ? 30 : 2;
  const place = ({ card, signals, quotes }) =>
    signals.score + 6 * literal(signals) + 20 * signals.named + 30 * signals.is_title +
    (quotes.length && card.projects.length ? 6 : 0) - (card.isStarter ? starterLoses : 0);
  const [first, ...rest] = found.sort((a, b) => place(b) - place(a) || (a.card.id < b.card.id ? -1 : 1));
  const runnerUp = rest.sort((a, b) => b.signals.score - a.signals.score).find((each) => !isCopy(each, first));
  if (first) first.signals.lead = Math.log1p(most([first.signals.score - (runnerUp?.signals.score ?? 0)]));
}

// Copies and translations of a better hit make room for others.
function lowerCopies(found, weights) {
  const [distinct, copies] = [[], []];
  for (const each of found.slice(0, CHECKED_FOR_COPIES)) {
    const isAskedFor = each.signals.is_title || each.signals.named;
    (!isAskedFor && distinct.some((other) => isCopy(each, other)) ? copies : distinct).push(each);
  }
  const next = distinct.slice(1).find((each) => each.confidence >= weights.possible);
  for (const each of copies) each.confidence = Math.min(each.confidence / 2, next?.confidence ?? 1);
  return [...distinct, ...copies, ...found.slice(CHECKED_FOR_COPIES)];
}

function lowerByFlags(hit, weights) {
  const least = hit.confidence >= weights.match && !hit.card.silenced ? weights.match : 0;
  hit.confidence = Math.max(hit.confidence * 0.8 ** Math.min(hit.card.doubts, 3), least);
}

// Every candidate, the best first, with its verdict: `match`, `possible` or `none`.
async function search(text) {
  const settings = await loadSettings();
  await findRussianStems(text, settings);
  const [query, { weights }] = [new Query(text, settings), settings];
  const terms = await lookUpTerms(query, settings);
  const comparer = new Comparer(query, terms, settings);
  const found = (await findCandidates(query, terms, settings)).map((each) => comparer.compare(each));
  putInOrder(found, weights);
  let ceiling = 1;
  for (const each of found) {
    ceiling = Math.min(ceiling, confidenceOf(each.signals, weights));
    const isOneOfSeveral = found.some((rival) => fitsAsWell(rival, each));
    each.confidence = isOneOfSeveral ? Math.min(ceiling, 0.95 * weights.match) : ceiling;
  }
  const hits = lowerCopies(found, weights);
  for (const each of hits) {
    lowerByFlags(each, weights);
    each.verdict = ["match", "possible"].find((verdict) => each.confidence >= weights[verdict]) ?? "none";
  }
  return hits.sort((a, b) => b.confidence - a.confidence || a.card.doubts - b.card.doubts);
}

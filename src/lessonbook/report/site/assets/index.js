// Loads the parts of the index that a query needs, and has MiniSearch find the candidates in them.

const INDEX_FOLDER = document.currentScript.dataset.index;
const MOST_LOADED_TERMS = 400;
const SEARCH_TERMS = 32;
const CANDIDATES = 24;
const LONGEST_RUSSIAN_ENDING = 6;
const [loading, arrived] = [new Map(), new Map()];

// Each file of the index is one call of this.
function indexPart(name, data) {
  arrived.set(name, data);
}

function load(name) {
  if (!loading.has(name)) {
    const script = Object.assign(document.createElement("script"), { src: `${INDEX_FOLDER}/${name}.js` });
    const loaded = new Promise((resolve, reject) => {
      script.onload = () => resolve(arrived.get(name));
      script.onerror = () => {
        loading.delete(name);
        reject(new Error(`${script.src} did not load`));
      };
    });
    loading.set(name, loaded.finally(() => script.remove()));
    document.head.append(script);
  }
  return loading.get(name);
}

function adler32(text) {
  let [low, high] = [1, 0];
  for (const byte of new TextEncoder().encode(text)) {
    low = (low + byte) % 65521;
    high = (high + low) % 65521;
  }
  return high * 65536 + low;
}

// A term's rarity, and how often each lesson holds it. One that is not listed is as rare as can be.
async function lookUp(term, settings) {
  const shard = await load(`terms-${adler32(term) % settings.shards}`);
  const [, rarity = 1, steps = []] = shard.find((entry) => entry[0] === term) ?? [];
  const counts = new Map();
  for (let n = 0, lesson = 0; n < steps.length; n += 2) counts.set((lesson += steps[n]), steps[n + 1]);
  return { term, rarity, counts };
}

async function loadSettings() {
  const settings = await load("settings");
  for (const [word, stem] of settings.stems) knownStems.set(word, stem);
  const patterns = Object.entries(settings.patterns).map(([name, source]) => [name, pythonPattern(source)]);
  return { ...settings, patterns: Object.fromEntries(patterns), causeWeights: new Map(settings.causeWeights) };
}

// A Russian stem is the word without an ending, so it is the longest beginning that is listed.
async function findRussianStems(text, settings) {
  const words = [...new Set(text.toLowerCase().match(/[а-яё]{3,}/g))].slice(0, SEARCH_TERMS);
  for (const word of words) {
    const cuts = Array.from({ length: Math.min(LONGEST_RUSSIAN_ENDING + 1, word.length - 1) }, (_, n) => n);
    const found = await Promise.all(cuts.map((n) => lookUp(word.replaceAll("ё", "е").slice(0, word.length - n), settings)));
    knownStems.set(word, found.find((each) => each.counts.size)?.term ?? word);
  }
}

// The query's terms, each with its `worth`.
async function lookUpTerms(query, settings) {
  const weightiest = [...query.weights].sort((a, b) => b[1] - a[1]).slice(0, MOST_LOADED_TERMS);
  const found = await Promise.all(weightiest.map(([term]) => lookUp(term, settings)));
  return new Map(found.map((each) => [each.term, { ...each, worth: each.rarity * query.weights.get(each.term) }]));
}

// The command's index keeps a length in one byte, and so finds slightly other candidates.
function asStored(length) {
  const dropped = Math.max(28 - Math.clz32(length - 24), 0);
  return length < 24 ? length : 24 + (((length - 24) >> dropped) << dropped);
}

async function findCandidates(query, terms, settings) {
  const held = [...terms.values()].filter((each) => each.counts.size);
  const chosen = held.sort((a, b) => b.worth - a.worth).slice(0, SEARCH_TERMS);
  const [size, lessons] = [settings.lengths.length, [...new Set(chosen.flatMap((each) => [...each.counts.keys()]))]];
  const index = MiniSearch.loadJS(
    {
      serializationVersion: 2,
      documentCount: size,
      nextId: size,
      fieldIds: { text: 0 },
      averageFieldLength: [settings.meanLength],
      documentIds: Object.fromEntries(lessons.map((n) => [n, n])),
      fieldLength: Object.fromEntries(lessons.map((n) => [n, [asStored(settings.lengths[n])]])),
      storedFields: {},
      index: chosen.map((each) => [each.term, { 0: Object.fromEntries(each.counts) }]),
    },
    { fields: ["text"], tokenize: (text) => text.split(" "), processTerm: (term) => term },
  );
  const ownIdf = (term) => Math.log((size + 1) / (terms.get(term).counts.size + 0.5));
  const found = index.search(chosen.map((each) => each.term).join(" "), {
    bm25: { k: 1.2, b: 0.75, d: 0 },
    boostTerm: (term) => terms.get(term).worth / ownIdf(term),
  });
  // MiniSearch multiplies by the number of shared terms, which favours long pages on a long log.
  const plain = (hit) => hit.score / hit.queryTerms.length;
  const best = found.sort((a, b) => plain(b) - plain(a)).slice(0, CANDIDATES);
  const coded = await Promise.all(query.codes.map((code) => lookUp(`code:${code}`, settings)));
  const named = coded.flatMap((each) => [...each.counts.keys()]).slice(0, CANDIDATES);
  const cardOf = async (n) => (await load(`cards-${Math.floor(n / settings.cardsInAFile)}`))[n % settings.cardsInAFile];
  const numbers = [...new Set([...best.map((hit) => hit.id), ...named])];
  return Promise.all(numbers.map(async (number) => ({ number, card: await cardOf(number), isNamed: named.includes(number) })));
}

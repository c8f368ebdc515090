// What a query and a lesson have in common, as in search/signals.py.

const NEARLY = 0.8;

const most = (numbers) => Math.max(0, ...numbers);
const split = (analysed) => analysed.split(" ").filter(Boolean);
const phrasesOf = (terms) => pairsOf(terms).map((pair) => pair.join(" "));

function nearlyIn(terms, text) {
  const pieces = terms.length > 1 ? phrasesOf(terms) : terms;
  return pieces.filter((piece) => text.includes(` ${piece} `)).length > NEARLY * pieces.length;
}

class Comparer {
  constructor(query, terms, settings) {
    Object.assign(this, { query, terms, settings });
    this.total = this.worthOf(terms.keys()) || 1;
    this.scale = this.total ** 0.25 * (most([...terms.values()].map((each) => each.worth)) || 1) ** 0.75;
    this.phrases = new Set([...phrasesOf(query.fixedTerms), ...phrasesOf(query.said.flatMap((line) => line.terms))]);
    // A title may say `bool` where the message says `boolean`.
    const beginnings = (term) => [...term].map((_, n) => term.slice(0, n)).slice(3, -1);
    this.titleWords = new Set(query.fixedTerms.flatMap((term) => [term, ...beginnings(term)]));
    this.keyLines = [...query.lines].sort((a, b) => b.weight - a.weight).slice(0, 5).map((line) => [...new Set(line.terms)]);
  }

  worthOf = (terms) => sum([...terms].map((term) => this.terms.get(term)?.worth ?? 0));

  compare({ number, card, isNamed }) {
    const { query, scale } = this;
    const own = new Map(card.rarities);
    const rarityOf = (terms) => sum([...new Set(terms)].map((t) => own.get(t) ?? this.terms.get(t)?.rarity ?? 1));
    const damping = 1.2 * (0.25 + (0.75 * this.settings.lengths[number]) / this.settings.meanLength);
    const shared = [...this.terms.values()].filter((each) => each.counts.has(number));
    const gains = shared.map(({ worth, counts }) => (worth * counts.get(number)) / (counts.get(number) + damping));
    const strongest = sum(gains.sort((a, b) => b - a).slice(0, 7)) / scale;
    const heading = card.title + card.errors.join("") + card.symptoms;
    const summary = new Set(split(heading + card.labels + card.problem));
    const errors = card.errors.filter((error, n) => error && this.hasSymbolsOf(card.writtenErrors[n]));
    const isOther = card.errors.length > 0 && this.showsOtherError(errors, ` ${heading}${card.problem}`, rarityOf);
    const quotes = errors.filter((error) => query.spelled.includes(` ${error}`));
    const lineCovered = (line) => this.worthOf(line.filter((term) => summary.has(term))) / (1 + this.worthOf(line));
    const signals = {
      strongest_terms: strongest,
      terms_in_output: query.printedError ? strongest : 0,
      in_title: this.worthOf(new Set(split(heading))) / scale,
      in_tags: this.worthOf(new Set(split(card.labels))) / scale,
      title_covered: most([card.title, card.name].map((title) => this.titleCovered(split(title), rarityOf))) ** 2,
      message: most(card.messages.map((message) => this.messageCovered(split(message), rarityOf))),
      line_covered: most(this.keyLines.map(lineCovered)),
      query_covered: sum(shared.map((each) => each.worth)) / this.total,
      query_worth: Math.log(scale),
      record_length: Math.log(damping),
      quoted_error: most(quotes.map((quote) => rarityOf(split(quote)))),
      other_error: Number(isOther && !this.differsInValuesOnly(card, shared)),
      named: Number(isNamed),
      is_title: Number(query.spelled === ` ${card.title}`),
      constant: 1,
      few_words: Number(query.weights.size <= 3),
    };
    const inSummary = shared.filter((each) => summary.has(each.term));
    return { card, signals, quotes, summarised: new Map(inSummary.map((each) => [each.term, each.worth])) };
  }

  titleCovered(title, rarityOf) {
    // An identifier is listed whole and then in its parts, and counts by its parts.
    const isWhole = (term, next) => next && term.length > next.length + 2 && term.startsWith(next.slice(0, 3));
    const whole = title.filter((term, n) => isWhole(term, title[n + 1]));
    const parts = title.filter((term) => !whole.includes(term));
    return rarityOf(parts.filter((term) => this.titleWords.has(term))) / (0.3 + rarityOf(parts));
  }

  messageCovered(message, rarityOf) {
    const phrases = [...new Set(phrasesOf(message))];
    const worth = (some) => sum(some.flatMap(split).map((term) => (rarityOf([term]) + 0.15) / 2));
    return worth(phrases.filter((phrase) => this.phrases.has(phrase))) / (0.5 + worth(phrases));
  }

  // Whether the query quotes each symbol that the error quotes, such as '<'.
  hasSymbolsOf = (error) => findAll(this.settings.patterns.symbol, error).every((each) => this.query.symbols.has(each));

  // Whether the output has one of the lesson's `errors`, with other numbers, paths or names.
  differsInValuesOnly(card, shared) {
    const { query } = this;
    const fixedOf = (text) => termsOf(query.withoutValues(text));
    const isKnown = (term) => /^(?!\d{3}$)\d+$/.test(term) || shared.some((each) => each.term === term);
    const areKnown = (names) => query.lastingTerms(names.join(" ").replace(query.patterns.place, " ")).every(isKnown);
    this.fixedLines ??= query.said.map(({ text }) => [` ${fixedOf(text).join(" ")} `, query.namesGiven(text)]);
    return card.writtenErrors.filter(this.hasSymbolsOf).some((error) => {
      const [fixed, own] = [fixedOf(error), query.namesGiven(error)];
      const lines = this.fixedLines.filter(([line]) => fixed.length > 1 && line.includes(` ${fixed.join(" ")} `));
      return lines.some(([, names]) => areKnown(names) || names.some((name) => own.includes(name)));
    });
  }

  // Whether the output's error is neither one of the lesson's `errors` nor told of in its problem.
  showsOtherError(errors, told, rarityOf) {
    const { printedError: printed, spelled } = this.query;
    if (!printed || errors.some((error) => nearlyIn(split(error), spelled))) return false;
    const known = [...printed.fixed].filter((term) => told.includes(` ${term} `));
    return rarityOf(known) < NEARLY * rarityOf(printed.fixed) || !nearlyIn(printed.terms, told);
  }
}

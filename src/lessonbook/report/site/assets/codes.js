// The codes and links by which a tool's output names one of its pages, as in search/analysis.py.

const PAGE_NAME = "[A-Za-z][\\w-]{1,60}";
const LABEL = `(?:@?[\\w-]{1,40}(?:/|::)){0,2}(?:-W)?(${PAGE_NAME})`;
const CODE_FORMS = [
  pythonPattern(/(?<![\w./-])[A-Z]{1,8}-?\d{3,5}(?![\w/-]|\.\w)/.source),
  new RegExp(`(?<!\\S)\\[(?:\\w+=)?${LABEL}(?:\\]|, .*\\])$`, "g"),
  new RegExp(`(?:error|warning) ?\\[${LABEL}\\]`, "gi"),
];
// Here only a word of several parts is a name.
const FORMS_SET_APART = [
  `(?:^|\\s\\s|\\t)${LABEL}$`,
  `(?<!\\S)\\(${LABEL}\\)$`,
  `(?<!\\S)\\[${LABEL}\\]`,
  `\\b(?:code|rule)["']?[:=] ?["']?${LABEL}`,
].map((form) => new RegExp(form, "gi"));
const LINK = /https?:\/\/[^\s/]+(\/[^\s<>'"`)\]]*)/g;
const POINTS_TO_HELP = /\b(?:see|visit|more|further|help|doc(?:s|umentation)|details?|info\w*)\b/i;
const MOST_CODES = 20;

function linkEnding(link) {
  const [path, anchor] = link.replace(/[.,;:]+$/, "").split("#");
  return anchor || path.split("?")[0].replace(/\/+$/, "").split("/").at(-1).replace(/\.(?:html?|md)$/, "");
}

function codesInLine(line) {
  const found = (forms) => forms.flatMap((form) => findAll(form, line));
  const words = line.replace(LINK, "");
  const links = !/\w/.test(words) || POINTS_TO_HELP.test(words) ? found([LINK]).map(linkEnding) : [];
  const apart = found(FORMS_SET_APART).filter((name) => /[a-zA-Z][-_][a-zA-Z]|[a-z][A-Z]/.test(name));
  return [...found(CODE_FORMS), ...apart, ...links.filter(Boolean)];
}

const codesIn = (lines) =>
  [...new Set(lines.flatMap(codesInLine).map((name) => name.replace(/[-_]/g, "").toLowerCase()))].slice(0, MOST_CODES);

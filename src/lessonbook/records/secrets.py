"""The gate that every stored or sent text passes.

The rules are our own because the gate runs inside hooks: the maintained scanners that can be
installed with pip take longer to load than a whole hook may.
"""

import hashlib
import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from lessonbook.errors import SecretError, option
from lessonbook.text import line_at, visible

# Where a word begins, also in text that JSON, YAML or a URL has escaped.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
_VALUE = r"""["']?[ \t]{0,9}[:=][ \t]{0,9}["']?"""

# Each rule: its name, words of which one must occur, and a pattern whose group is the secret.
# The words spare most texts the cost of compiling the pattern.
_RULES: tuple[tuple[str, str, str], ...] = (
    (
        "private key",
        "private",
        r"(-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?:\s|\\n)*+[A-Z][\w-]{1,20}: [^\n]{1,80})*+(?:\s|\\[nr]|>)*+[A-Za-z0-9+/]{20}"
        r"(?:[A-Za-z0-9+/=\s\\>]*+-----END [A-Z0-9 ]{1,50}-----"
        r"|(?:[A-Za-z0-9+/=]++(?:\s|\\n)*+)*+))",
    ),
    ("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", r"(gh[pousr]_[A-Za-z0-9]{30,})"),
    ("GitHub token", "github_pat_", r"(github_pat_[A-Za-z0-9_]{40,})"),
    ("GitLab token", "glpat- gldt- glrt- glptt-", r"(gl(?:pat|dt|rt|ptt)-[\w.-]{20,})"),
    ("AWS access key", "akia asia", _START + r"((?:AKIA|ASIA)[A-Z0-9]{16})(?![A-Z0-9])"),
    ("model provider key", "sk-", _START + r"(sk-[\w-]{20,})"),
    ("model provider key", "gsk_ xai- pplx-", _START + r"((?:gsk_|xai-|pplx-)[A-Za-z0-9]{40,})"),
    ("Hugging Face token", "hf_", _START + r"(hf_[A-Za-z0-9]{30,})"),
    ("Google key", "aiza gocspx- ya29.", _START + r"((?:AIza|GOCSPX-|ya29\.)[\w-]{28,})"),
    ("Slack token", "xox xapp-", _START + r"((?:xox[abeprs]|xapp)-\d[\w-]{15,})"),
    (
        "Stripe key",
        "k_live_ k_test_ whsec_",
        _START + r"((?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{20,})",
    ),
    ("npm token", "npm_", _START + r"(npm_[A-Za-z0-9]{36,})"),
    ("PyPI token", "pypi-", _START + r"(pypi-Ag[\w-]{40,})"),
    ("SendGrid key", "sg.", _START + r"(SG\.[\w-]{22}\.[\w-]{43})"),
    ("Docker token", "dckr_", _START + r"(dckr_(?:pat|oat)_[\w-]{24,})"),
    ("DigitalOcean token", "_v1_", _START + r"(do[opr]_v1_[a-f0-9]{64})"),
    ("Vault token", "hvs.", _START + r"(hvs\.[\w-]{24,})"),
    ("Telegram bot token", ":aa", r"(?<!\d)(\d{8,10}:AA[\w-]{30,})"),
    (
        "JSON web token",
        "eyj",
        r"(?:(?<![\w-])|(?<=\\[nrt]))(eyJ[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]{16,})",
    ),
    ("password in a URL", "://", r"://[^\s:/@]{0,200}+:([^\s/|]{1,300})@[\w\[]"),
    ("token in a URL", "://", r"://([A-Za-z0-9]{32,300}+)@\w"),
    (
        "chat webhook URL",
        "hooks.slack.com discord feishu.cn larksuite.com dingtalk.com weixin.qq.com office.com "
        "chat.googleapis.com",
        r"(?:hooks\.slack\.com/(?:services|workflows|triggers)/"
        r"|discord(?:app)?\.com/api/(?:v\d+/)?webhooks/"
        r"|(?:feishu\.cn|larksuite\.com)/open-apis/bot/(?:v2/)?hook/"
        r"|dingtalk\.com/robot/send\?access_token=|weixin\.qq\.com/cgi-bin/webhook/send\?key="
        r"|office\.com/webhook\w{0,2}/|chat\.googleapis\.com/v1/spaces/[\w-]{1,40}/messages\?)"
        r"([\w/@%&=-]{20,})",
    ),
    (
        "authorization header",
        "bearer authorization",
        r"(?i:\bbearer|authorization\W{1,4}(?:basic|token))[ \t]{1,9}([\w.+/=~-]{20,})",
    ),
    (
        "assigned secret",
        "token secret key passw",
        rf"(?i:token|secret|passw(?:or)?d|(?:api|access|account|secret)[_-]?key){_VALUE}"
        r"([\w+/=-]{20,}+(?:\(|\.[a-z_])?)",
    ),
)
# A documented example, a variable, a mask, or the kind of word that stands in for a value.
_PLACEHOLDER = (
    r"(?i)x{5}|0{8}|\*{3}|\.{3}|…|^\$|^%\w+%$|[<{\[]|example|placeholder|redacted|changeme"
    r"|(?<![a-z0-9])your[_-]|[_-]here$"
    r"|^(?:my|your|the)?[_-]?(?:p|pw|pwd|pass|passwd|password|secret|token|pat|x-oauth-basic|密码)$"
)
_PREFIX_IS_WEAK = ("model provider key", "authorization header", "assigned secret")


class Secret(NamedTuple):
    kind: str
    start: int
    end: int
    fingerprint: str  # what `[secrets] allow` lists

    @property
    def advice(self) -> str:
        return (
            f'If it is a false alarm, add "{self.fingerprint}" to `allow` under [secrets] '
            "in lessons.toml."
        )


class Gate(NamedTuple):
    allow: Collection[str] = ()

    def find(self, text: str) -> list[Secret]:
        found: list[Secret] = []
        for secret in sorted(_scan(text), key=lambda secret: (secret.start, -secret.end)):
            if secret.fingerprint not in self.allow and not (found and secret.end <= found[-1].end):
                found.append(secret)
        return found

    def redact(self, text: str) -> str:
        """Mask each secret, also one that colour codes or unseen characters break up."""
        plain = visible(text)
        found = self.find(plain)
        if not found:
            return self._mask(text, self.find(text)) if plain != text else text
        return self._mask(plain, found)

    def admit(self, text: str, what: str, *, redact: bool = False) -> str:
        """The text to store: refused if it holds a secret, unless it may be masked."""
        if redact:
            return self.redact(text)
        for form in dict.fromkeys([visible(text), text]):
            if secrets := self.find(form):
                secret = secrets[0]
                line = line_at(form, secret.start)
                raise SecretError(
                    f"There is a secret in {what} ({secret.kind}, line {line}), so it was not "
                    f"stored or sent. Remove it, or use {option('redact')} to mask it. "
                    f"{secret.advice}",
                    line=line,
                )
        return text

    def admit_all(self, value: Any, what: str, *, redact: bool = False) -> Any:
        """`admit` for every string in a structure."""
        if isinstance(value, str):
            return self.admit(value, what, redact=redact)
        if isinstance(value, dict):
            return {
                self.admit(key, what, redact=redact): self.admit_all(item, what, redact=redact)
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            return [self.admit_all(item, what, redact=redact) for item in value]
        return value

    @staticmethod
    def _mask(text: str, found: list[Secret]) -> str:
        kept, position = [], 0
        for secret in found:
            kept += [text[position : secret.start], "REDACTED"]
            position = secret.end
        return "".join([*kept, text[position:]])


def _scan(text: str) -> Iterator[Secret]:
    lowered = text.lower()
    for kind, words, pattern in _RULES:
        if any(word in lowered for word in words.split()):
            for match in re.finditer(pattern, text, re.ASCII):
                if _is_real(kind, match[1]):
                    fingerprint = hashlib.sha256(match[1].encode(errors="replace")).hexdigest()
                    yield Secret(kind, match.start(1), match.end(1), fingerprint[:16])


def _is_real(kind: str, value: str) -> bool:
    if kind == "private key":
        return True
    if re.search(_PLACEHOLDER, value):
        return False
    if kind == "password in a URL":
        return not re.fullmatch(r"[A-Z_]*(?:TOKEN|PASS|SECRET|KEY|PAT)[A-Z_]*", value)
    if kind == "assigned secret" and re.search("[.(]", value):  # a call, or an attribute
        return False
    if kind in _PREFIX_IS_WEAK:
        # Names and sentences are short words; a key has a long run of letters and digits.
        runs = re.findall("[A-Za-z0-9]{12,}", value)
        return any(not run.isalpha() and not run.isdigit() for run in runs)
    return True

"""Which names say that their value is a secret, such as `DB_PASS` or `clientSecret`."""

from functools import lru_cache
from typing import Literal

from lessonbook.records.secrets.values import word_set, words_of

# What follows a `password` may be a plain word. What follows a `hint` counts only if it is random.
Label = Literal["password", "token", "hint"]

WORDS = ("pass", "pw", "secret", "token", "key", "auth", "cred", "sig", "sess", "_pat", "密")
_PASSWORDS = ("password", "passwords", "passwd", "passphrase", "passcode", "secret", "密码")
_SHORT_PASSWORDS = ("pwd", "pw", "pass", "dbpass", "sshpass", "storepass", "keypass", "requirepass")
_TOKENS = ("token", "apikey", "secretkey", "privatekey", "credential", "密钥")
_HINTS = word_set(
    "key keys auth cred creds credentials secrets tokens pat accesskey sessionid sessid jsessionid"
)
_SECRET_KEYS = word_set(
    "api access secret private account app client master signing encryption auth license"
)
_ACCOUNTS = word_set("db user admin root smtp mail ftp ssh proxy redis mysql become")
_SPELLINGS = word_set("base data value plain hex b raw prod production staging dev")
# Before the word, these make it something public or a switch. After it, something about a secret.
_NOT_SECRET = word_set(
    "public pub publishable cache primary foreign sort partition idempotency recv host gpg object "
    "routing page next continuation no ask with use has is show max num"
)
_ABOUT = word_set(
    "id ids file path dir url uri name type fingerprint sha hash digest commit sock stdin"
)


def may_name_a_secret(lowered: str) -> bool:
    return any(word in lowered for word in WORDS)


@lru_cache(1024)
def label_of(name: str) -> Label | None:
    words = [word for word in words_of(name) if not word.isdigit()]
    while len(words) > 1 and words[-1] in _SPELLINGS:
        words.pop()
    before, last = ["", "", *words][-2:]
    if last in _ABOUT or before in _NOT_SECRET or (words and words[0] in ("no", "ask")):
        return "hint" if last == "id" and before == "secret" else None
    if last.endswith(_PASSWORDS) or (last in _SHORT_PASSWORDS and name not in ("pass", "PWD")):
        # `first_pass` and `PASS: test_a` are about something else.
        is_vague = last == "pass" and not (before and name.isupper()) and before not in _ACCOUNTS
        return "hint" if is_vague else "password"
    if last.endswith(_TOKENS) or (last == "key" and before in _SECRET_KEYS):
        return "token"
    return "hint" if any(w in _HINTS or w.endswith(_PASSWORDS + _TOKENS) for w in words) else None


def label_after(word: str, name: str) -> Label | None:
    """For a name in a sentence, where `API key` and `cache key` differ by the word before."""
    if word in _SECRET_KEYS or word in _NOT_SECRET - {"with", "is"}:
        return label_of(f"{word}_{name}") or ("hint" if name.lower() != "key" else None)
    return label_of(name)

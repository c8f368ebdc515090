"""Passwords that only the program's name gives away, such as that of `mysql -p`."""

import re
from collections.abc import Iterator

from lessonbook.records.secrets.values import VALUE, Found, is_flag, is_placeholder, span_of

# Between arguments: spaces, or the commas of a list as Python and Docker print one.
_NEXT = r"""(?:[ \t]{1,9}+|["'], ?(?=["']))"""
_FLAG = r"""(?:[^\n|;&\\]|\\\n?){0,300}?[\s"']-"""
_USER = r"""["']?(?P<user>[^\s:%"']{0,100}+)"""
_SQL = ("mysql", "mariadb")

# Each: the programs, and what stands between one of them and the password.
_PROGRAMS: tuple[tuple[tuple[str, ...], str], ...] = (
    ((*_SQL, "7z", "unrar"), rf"\w{{0,9}}{_FLAG}p(?![\s=]|assword\b|[\"'][,\]])"),
    (("sshpass",), rf"{_NEXT}[\"']?-p{_NEXT}?"),
    (("redis-cli", "valkey-cli"), rf"{_FLAG}(?:a|-pass){_NEXT}"),
    (("login", "mongosh", "mongodump", "mongorestore", "twine"), rf"\b{_FLAG}p(?:{_NEXT}|=)"),
    (("mongo ",), rf"(?:[^\n|;&]{{0,200}}? )?-u \S{{1,100}}+ -p{_NEXT}"),
    (("sqlcmd", "zip ", "unzip ", "bcp ", "ipmitool", "mosquitto_"), rf"(?:{_FLAG}|-)P{_NEXT}"),
    (("ldapsearch", "ldapadd", "ldapmodify", "ldapwhoami"), rf"{_FLAG}w{_NEXT}"),
    (("curl",), rf"{_FLAG}(?:[a-zA-Z]{{0,4}}[uU]|-(?:proxy-)?user)(?:{_NEXT}|=)?{_USER}:"),
    (("http ", "https "), rf"(?:{_FLAG}|-)(?:a|-auth){_NEXT}{_USER}:"),
    (("smbclient",), rf"{_FLAG}U{_NEXT}?{_USER}%"),
    (("openssl",), rf"{_FLAG}(?:pass\w{{0,4}}{_NEXT}[\"']?pass:|k{_NEXT})"),
    (("htpasswd",), r" -\w{0,4}b\w{0,4} (?:\S{1,100}+ ){1,2}(?=\S{1,100}+ *(?:$|[\n|;&>]))"),
    (("identified by", "IDENTIFIED BY"), r" (?=\\?[\"'])"),
    (("vault login",), r" (?!-)"),
)
_ALL_PROGRAMS = tuple(program for programs, _ in _PROGRAMS for program in programs)
_READS_A_PASSWORD = ("--password-stdin", "--with-token", "sudo -S", "chpasswd", "passwd --stdin")
_PIPED = (
    rf"\b(?:echo(?: -n)?|printf(?: ['\"]?%s['\"]?)?) {VALUE}[\"']? ?\|(?=(?P<to>[^\n|]{{0,200}}))"
)


def find(text: str) -> Iterator[Found]:
    named = {program for program in _ALL_PROGRAMS if program in text}  # mostly none
    for programs, between in _PROGRAMS if named else ():
        if not named.isdisjoint(programs):
            pattern = rf"(?<![\w-])(?:{'|'.join(programs)}){between}{VALUE}"
            yield from _passwords(text, re.finditer(pattern, text))
    if "|" in text and any(sign in text for sign in _READS_A_PASSWORD):
        piped = re.finditer(_PIPED, text)
        yield from _passwords(
            text, (m for m in piped if any(s in m["to"] for s in _READS_A_PASSWORD))
        )


def _passwords(text: str, matches: Iterator[re.Match[str]]) -> Iterator[Found]:
    for match in matches:
        start, end = span_of(match)
        value, user = text[start:end], match.groupdict().get("user")
        if value != user and not is_flag(value) and not is_placeholder(value):
            yield "password in a command", start, end

"""What people call the sections of a page, and how surely each name stands for one."""

import re
from functools import lru_cache
from typing import NamedTuple

SECTION_TITLES = {
    "problem": "Problem",
    "cause": "Root Cause",
    "solution": "Solution",
    "verification": "Verification",
}
# Lint takes only these. Feedback is tied to a solution's text, so they must keep their meaning.
_FORMAT_NAMES = {
    "problem": "problem,problems,problem description,symptom,symptoms,background,scenario,"
    "问题,问题描述,背景,现象,症状,問題,문제,проблема,problema,समस्या",
    "cause": "root cause,root causes,root cause analysis,cause,causes,"
    "根因,根因分析,根本原因,原因,원인,причина,causa,causa raiz,causa raíz,मूल कारण",
    "solution": "solution,solutions,fix,fixes,the fix,resolution,workaround,"
    "修复,修复方法,修复方案,解决方案,解决方法,解决,解法,方案,正确做法,解決策,해결,решение,"
    "solução,solución,समाधान",
    "verification": "verification,verify,validation,"
    "验证,验证方式,验证方法,検証,검증,проверка,verificação,verificación,सत्यापन",
}
# Those of runbooks, knowledge bases, FAQs and post-mortems, in the singular.
_TEMPLATE_NAMES = {
    "problem": "meaning,what it means,what this means,description,issue,issue description,"
    "problem statement,question,q,error,error message,error output,message,exception,failure,"
    "what happened,what went wrong,what you see,what you'll see,what broke,impact,customer impact,"
    "user impact,alert,alert description,incident,incident summary,incident description,context,"
    "detection,situation,steps to reproduce,how to reproduce,reproduction,observed behavior,"
    "observed behaviour,actual behavior,actual behaviour,错误,错误信息,报错,报错信息,故障现象",
    "cause": "reason,why,explanation,why it happens,why this happens,why it happened,"
    "why this happened,why did it happen,why does this happen,why it fails,why it failed,"
    "why this error occurred,why this occurs,what caused it,contributing factor,five whys,rca,"
    "原因分析,问题原因",
    "solution": "mitigation,remediation,remedy,answer,a,action,user action,user response,"
    "corrective action,recovery,work around,work-around,what fixed it,what worked,what to do,"
    "what you can do,how to fix,how to fix it,how to fix this,to fix,to fix it,to fix this,"
    "ways to fix it,how we fixed it,how it was fixed,how to resolve,how to resolve it,"
    "how to solve,how to solve it,steps to resolve,steps to fix,resolving the problem,"
    "解决办法,处理方法,处理步骤,対処法,解決方法",
    "verification": "how to verify,verify the fix,verifying the fix,confirm the fix,confirmation",
}
# These say something else, but are the nearest thing on a page that has nothing better.
_STAND_INS = (
    {
        "problem": "summary,executive summary,overview,purpose,tl;dr,abstract",
        "solution": "rule,reusable rule,pattern,recommendation,guidance,best practice,prevention,"
        "procedure,instruction,step,action item,follow-up,follow-up action,next step,"
        "lesson,lessons learned,takeaway,key takeaway,runbook",
    },
    {"solution": "diagnosis,diagnostic,investigation,troubleshooting step,debugging,triage"},
)
FORMAT_NAME, TEMPLATE_NAME, STAND_IN = 0, 1, 2

_QUALIFIERS = (
    r"^(?:(?:the|our|possible|potential|probable|likely|suggested|recommended|proposed|"
    r"temporary|permanent|quick|immediate|final|alternative|short[- ]term|long[- ]term) )+"
)
_ASIDES = (
    "see also|related|related issue|related article|related link|related doc|reference|link|"
    "useful link|further reading|more information|additional information|resource|"
    "additional resource|note|example|environment|applies to|content|table of content|toc|"
    "index|introduction|prerequisite|feedback|license|getting help|get help|need more help|"
    "still stuck|still need help|still having issue|timeline|conclusion"
)


class Naming(NamedTuple):
    section: str | None = None  # a key of SECTION_TITLES
    distance: int = FORMAT_NAME  # how far the name is from the section's own
    says_more: bool = True  # it holds other words too, as `Fix: pin the version` does


def _by_name(names: dict[str, str], distance: int) -> dict[str, Naming]:
    pairs = ((name, section) for section, listed in names.items() for name in listed.split(","))
    return {name: Naming(section, distance, False) for name, section in pairs}


_OF_FORMAT = _by_name(_FORMAT_NAMES, FORMAT_NAME)
_OF_TEMPLATES = {
    **_by_name(_STAND_INS[1], STAND_IN + 1),
    **_by_name(_STAND_INS[0], STAND_IN),
    **_by_name(_FORMAT_NAMES, TEMPLATE_NAME),
    **_by_name(_TEMPLATE_NAMES, TEMPLATE_NAME),
}


@lru_cache(maxsize=512)
def naming_of(heading: str) -> Naming:
    words = re.sub(r"^[\W\d_]+", "", heading).casefold()
    name = re.split(r"[:：/(（—*]", words, maxsplit=1)[0].strip()
    if found := _OF_FORMAT.get(name):
        return found._replace(says_more=words.rstrip("*:： ") != name)
    whole = re.sub(_QUALIFIERS, "", words.replace("(s)", "").replace("’", "'").strip("*_:：?. "))
    if found := _template_name(whole):
        return found
    # `Solution 2: pin it` is a section, but `Error: no space left` is what a topic is about.
    first = re.split(r" ?#?\d| [-–&] | and | or |[:：/(（—]", whole, maxsplit=1)[0].strip()
    found = _template_name(first) if len(first) > 1 else None
    if found and found.distance == TEMPLATE_NAME:
        last = _template_name(re.split(" and | or | & |/", whole)[-1].strip())
        is_joined = re.match(rf"{re.escape(first)} (?:and|or|&) ", whole)
        if last and last.section == "solution":  # `Cause and fix` is where the fix is
            return last._replace(says_more=True)
        if last or (found.section != "problem" and not is_joined):
            return found._replace(says_more=True)
    return Naming()


def _template_name(words: str) -> Naming | None:
    short = words.removesuffix(" steps")
    forms = (words, words.removesuffix("s") if len(words) > 2 else words, short)
    return next((_OF_TEMPLATES[form] for form in forms if form in _OF_TEMPLATES), None)


def is_aside(heading: str) -> bool:
    """Whether a heading, such as `See also`, is about the page and names no topic."""
    return bool(re.fullmatch(rf"(?i)[\W\d_]*+(?:{_ASIDES})s?[\W_]*+", heading))

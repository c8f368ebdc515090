import pytest

from lessonbook.errors import SecretError
from lessonbook.records.secrets import Gate
from tests.fleet import TOKEN

MIXED = "q7Zp2Lm9Xc4Vb8Nn3Kd6Hs1Jf5Gt0Wr7Ye2Ua9Io4Pz8Mx3"
KEY = "-----BEGIN RSA " + "PRIVATE KEY-----"
SECRETS = [
    TOKEN,
    "github_pat_" + MIXED,
    "glpat-" + MIXED[:20],
    "AKIA" + MIXED[:16].upper(),
    "sk-ant-api03-" + MIXED,
    "sk-proj-" + MIXED,
    "hf_" + MIXED[:34],
    "AIza" + MIXED[:35],
    "xoxb-" + "1234567890-" + MIXED[:24],
    "sk_live_" + MIXED[:24],
    "npm_" + MIXED[:36],
    f"eyJ{MIXED}.eyJ{MIXED}.{MIXED}",
    "postgres://app:" + "q7Zp2Lm9@db.internal/app",
    "https://hooks.slack.com/services/" + "T012AB/B034CD/" + MIXED[:24],
    "https://discord.com/api/webhooks/" + "123456789012345678/" + MIXED,
    "https://open.feishu.cn/open-apis/bot/v2/hook/" + MIXED[:36],
    "Authorization: Bearer " + MIXED,
    "AWS_SECRET_ACCESS_KEY=" + MIXED[:40],
    f"{KEY}\n{MIXED}\n{MIXED}\n{KEY.replace('BEGIN', 'END')}",
    f"{KEY}\\n{MIXED}\\n{MIXED}",
    f"{KEY}\nProc-Type: 4,ENCRYPTED\n\n{MIXED}",
    TOKEN[:10] + "\x1b[0m\u200b" + TOKEN[10:],
]


@pytest.mark.parametrize("secret", SECRETS, ids=range(len(SECRETS)))
def test_a_secret_is_refused_or_masked(secret):
    text = f"first\nuse ({secret}) here"
    with pytest.raises(SecretError, match="line 2") as refusal:
        Gate().admit(text, "this")
    masked = Gate().redact(text)
    for shown in (masked, str(refusal.value)):
        assert MIXED[:8].lower() not in shown.lower()
        assert TOKEN[12:] not in shown
    assert masked.startswith("first\nuse (")
    assert masked.endswith(") here")
    assert Gate().find(masked) == []


@pytest.mark.parametrize(
    "text",
    [
        "Create a token with the repo scope; classic ones start with ghp_.",
        "ghp_" + "x" * 36,
        "AKIAIOSFODNN7EXAMPLE",
        "https://user:password@host/ https://me:${TOKEN}@host https://me:<token>@host",
        "https://x-access-token:GITHUB_TOKEN@host/repo.git",
        "http://localhost:8080/@scope/name ssh://git@host:22/a.git",
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8 sha256:" + "a1" * 32,
        "api_key = os.environ.get('KEY'); token = request_handler_v2_base64.read()",
        "pip install sk-learn-compatible-estimators-for-all",
        f"The file must start with {KEY} and nothing else.",
        "https://hooks.slack.com/services/T00000000/B00000000/XXXXXXXXXXXXXXXXXXXXXXXX",
        "Authorization: Bearer YOUR_ACCESS_TOKEN_GOES_HERE",
    ],
)
def test_placeholders_hashes_and_talk_pass(text):
    assert Gate().admit(text, "this") == text


def test_a_false_alarm_is_waived_by_its_fingerprint_alone():
    (found,) = Gate().find(TOKEN)
    gate = Gate([found.fingerprint])
    assert gate.admit(TOKEN, "this") == TOKEN
    assert gate.find(TOKEN[:-1] + "Z")


@pytest.mark.parametrize("before", ["key:\\n", "key%3D", "MY_", "token="])
def test_an_escape_or_a_full_stop_hides_no_secret(before):
    for secret in ("sk-ant-api03-" + MIXED, "hf_" + MIXED):
        assert MIXED not in Gate().redact(f"{before}{secret}. Then")

import base64
import re
import string
import time
import uuid
from urllib.parse import quote

import pytest
from detect_secrets.core.scan import scan_file
from detect_secrets.settings import default_settings

from lessonbook.errors import SecretError
from lessonbook.records.layout import readable_parts
from lessonbook.records.secrets import Gate, tokens
from tests.fake_secrets import (
    ALPHANUMERIC,
    HEX,
    KEY_PLACES,
    PASSWORD_PLACES,
    key_lines,
    made_up,
)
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
        "SyntaxError: Unexpected token: convertBase64ToUint8Array",
        "Unexpected token '<' in JSON; expected token: IDENTIFIER; Token(type=NAME, token='def')",
        "docker://alpine:3.19@sha256:" + made_up(0, 64, HEX),
        "http://localhost:3000?email=bo@corp.invalid https://unpkg.invalid:443/react@18/a.js",
        "postgres://postgres:postgres@localhost:5432/test amqp://guest:guest@mq",
        "password: /run/secrets/postgres15password",
        "POSTGRES_PASSWORD_FILE=/run/secrets/db PWD=/home/bo/src/app2 OLDPWD=/tmp",
        "PGPASSWORD=$DB_PASSWORD API_KEY=${KEY:-} TOKEN=$(gh auth token) DB_PASS=%DB_PASS%",
        "token: ${{ secrets.GITHUB_TOKEN }}\nid-token: write\npersist-credentials: false",
        "connect(user=user, password=password, token=args.token, secret=get_secret())",
        "def login(password: str, api_key: Optional[str] = None): self.password = new_password",
        "password = getpass()\ntoken = response.json()['token']\nsecret = b64decode(raw)",
        'FATAL: password authentication failed for user "app"',
        "Access denied for user 'root'@'localhost' (using password: YES)",
        "[sudo] password for bo: Sorry, try again.\nPassword: \nsudo: a password is required",
        "fatal: could not read Password for 'https://git.invalid': terminal prompts disabled",
        '{"password": "This field is required.", "token": "expired"}',
        "passwd: Authentication token manipulation error\n/etc/passwd:12:bo",
        "Using --password via the CLI is insecure. Use --password-stdin.",
        "usage: deploy [--token TOKEN] [--password PASSWORD] [--api-key API_KEY]",
        "mysql -u root -p shop; mysql -P3306 --port=1; mkdir -p a1; docker run -p 80:80 -u 1:1 a",
        "curl -u user:password https://api.invalid; psql --no-password shop2",
        "max_tokens=4096 eos_token='</s>' pad_token_id=50256 tokenizer=gpt2 tokens: 1200",
        "--- PASS: TestLogin2 (0.01s)\nPASS: test_a.py\npassed=12 bypass=1 first_pass=2",
        "KeyError: 'user_id2'; sorted(a, key=len); Duplicate entry '1' for key 'PRIMARY'",
        "gpg --recv-key " + made_up(0, 40, HEX) + " cache key: pip-" + made_up(1, 40, HEX),
        "session_id: " + str(uuid.UUID(made_up(0, 32, HEX))),
        "SECRET_KEY = 'test-secret-key'; create_user(password='testpass123')",
        "Authorization: Bearer <token>, Authorization: required, a bearer token",
        'secretName: tls-cert2\nsecret "db-creds" not found',
        "密码：请联系管理员",
        "commit 4b1d" + made_up(0, 38, HEX)[:36] + " 1700000000000000|" + made_up(0, 32, HEX),
        "API-Documentation2024 tk-us-east-deployment-settings-for-the-staging-cluster",
        "v1.0-release-candidate-with-a-very-long-name-that-somebody-gave-to-their-own-branch",
    ],
)
def test_placeholders_hashes_and_talk_pass(text):
    assert Gate().admit(text, "this") == text


CAPITALS = string.ascii_uppercase + string.digits
# Written out here, so that a prefix that is lost from the gate's own table is missed.
PROVIDERS = [
    ("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", made_up(30, 40)),
    ("GitLab token", "glpat- gldt- glrt- glptt- glft- glsoat- glcbt- glimt-", made_up(30, 20)),
    ("GitLab token", "glagent- gloas- glffct- GR1348941 _gitlab_session=", made_up(30, 20)),
    ("AWS access key", "AKIA ASIA ABIA ACCA", made_up(30, 16, CAPITALS)),
    ("model provider key", "sk- gsk_ xai- pplx- nvapi- r8_", made_up(30, 37)),
    ("Hugging Face token", "hf_", made_up(30, 34)),
    ("Google key", "AIza GOCSPX- ya29.", made_up(30, 35)),
    ("Slack token", "xoxa- xoxb- xoxe- xoxo- xoxp- xoxr- xoxs- xapp-", made_up(30, 24)),
    ("Stripe key", "sk_live_ sk_test_ rk_live_ rk_test_ sk_prod_ rk_prod_ whsec_", made_up(30, 24)),
    ("npm token", "npm_", made_up(30, 36)),
    ("PyPI token", "pypi-Ag", made_up(30, 80)),
    ("SendGrid key", "SG.", f"{made_up(30, 22)}.{made_up(30, 43)}"),
    ("Docker token", "dckr_pat_ dckr_oat_", made_up(30, 27)),
    ("DigitalOcean token", "doo_v1_ dop_v1_ dor_v1_", made_up(30, 64, HEX)),
    ("Vault token", "hvs. hvb.", made_up(30, 24)),
    ("Artifactory token", "AKCp cmVmdGtu", made_up(30, 56)),
    ("Atlassian token", "ATATT3", made_up(30, 180)),
    ("Square key", "sq0csp- sq0atp-", made_up(30, 22)),
    ("Shopify token", "shpat_ shpca_ shppa_ shpss_", made_up(30, 32, HEX)),
    ("Grafana token", "glsa_ glc_ eyJrIjoi", made_up(30, 41)),
    ("age key", "AGE-SECRET-KEY-1", made_up(30, 58, CAPITALS)),
    ("Telegram bot token", "123456789:AA", made_up(30, 33)),
    ("Mailchimp key", made_up(30, 32, HEX), "-us12"),
    ("JSON web token", "eyJ", f"{made_up(30, 20)}.eyJ{made_up(30, 30)}.{made_up(30, 43)}"),
    ("Discord bot token", "M N O", f"{made_up(30, 25)}.{made_up(30, 6)}.{made_up(30, 27)}"),
    ("1Password key", "A3-", "-".join(made_up(30, n, CAPITALS) for n in (6, 11, 5, 5, 5))),
    ("Airtable token", "pat", f"{made_up(30, 14)}.{made_up(30, 64, HEX)}"),
    ("Authress key", "sc_ ext_", f"{made_up(30, 9)}.a1b2.acc_{made_up(30, 12)}.{made_up(30, 60)}"),
    ("Azure client secret", "abc8Q~ x.~7Q~", made_up(30, 34)),
    ("ClickHouse key", "4b1d", made_up(30, 38)),
    ("MaxMind key", made_up(30, 6), f"_{made_up(30, 29)}_mmk"),
    ("Terraform token", made_up(30, 14), f".atlasv1.{made_up(30, 67)}"),
    ("Twilio key", "SK", made_up(30, 32, HEX)),
    ("Facebook token", "123456789012345| 1234567890123456%7C", made_up(30, 27)),
    ("gem server's password", "BUNDLE_GEMS__INVALID=0a1b2c3d:", made_up(30, 8, HEX)),
    ("token in a URL", "https://", f"{made_up(30, 28)}@git.invalid"),
    (
        "chat webhook URL",
        "hooks.slack.com/services/ discord.com/api/webhooks/ feishu.cn/open-apis/bot/v2/hook/ "
        "dingtalk.com/robot/send?access_token= weixin.qq.com/cgi-bin/webhook/send?key= "
        "office.com/webhookb2/ chat.googleapis.com/v1/spaces/a/messages?",
        made_up(30, 36),
    ),
]
# Each: the provider, its prefixes, and the length and the alphabet of what follows.
OTHER_PROVIDERS = [
    ("1Password", "ops_eyJ", 250, ALPHANUMERIC + "+/"),
    ("42", "s-s4t2ud- s-s4t2af-", 64, HEX),
    ("Adobe", "p8e-", 32, ALPHANUMERIC),
    ("Alibaba", "LTAI", 20, ALPHANUMERIC),
    ("AWS", "A3T", 17, CAPITALS),
    ("AWS Bedrock", "ABSK bedrock-api-key-", 128, ALPHANUMERIC + "+/"),
    ("Brevo", "xkeysib-", 81, HEX),
    ("Clojars", "CLOJARS_", 60, HEX),
    ("Cloudflare", "v1.0-", 171, HEX),
    ("Databricks", "dapi", 32, HEX),
    ("Defined Networking", "dnkey-", 79, CAPITALS),
    ("Doppler", "dp.pt.", 43, ALPHANUMERIC),
    ("Duffel", "duffel_live_ duffel_test_", 43, ALPHANUMERIC + "_-"),
    ("Dynatrace", "dt0c01.", 89, CAPITALS),
    ("EasyPost", "EZAK EZTK", 54, ALPHANUMERIC),
    ("Facebook", "EAAC EAAM", 100, ALPHANUMERIC),
    ("Flutterwave", "FLWSECK- FLWSECK_TEST-", 12, HEX),
    ("Fly.io", "fo1_", 43, ALPHANUMERIC + "_-"),
    ("Fly.io", "fm1a_ fm1r_ fm2_", 100, ALPHANUMERIC + "+/"),
    ("Frame.io", "fio-u-", 64, ALPHANUMERIC + "_-"),
    ("Harness", "pat. sat.", 68, ALPHANUMERIC),
    ("Heroku", "HRKU-", 60, ALPHANUMERIC + "_-"),
    ("Hugging Face", "api_org_", 34, string.ascii_letters),
    ("Infracost", "ico-", 32, ALPHANUMERIC),
    ("JSON web token in base64", "ZXlK", 120, ALPHANUMERIC),
    ("Linear", "lin_api_", 40, ALPHANUMERIC),
    ("New Relic", "NRAK- NRJS- NRII-", 32, CAPITALS),
    ("Notion", "ntn_", 46, ALPHANUMERIC),
    ("Octopus Deploy", "API-", 26, CAPITALS),
    ("OpenShift", "sha256~", 43, ALPHANUMERIC + "_-"),
    ("PlanetScale", "pscale_tkn_ pscale_oauth_ pscale_pw_", 32, ALPHANUMERIC + "_-."),
    ("Postman", "PMAK-", 59, HEX),
    ("Prefect", "pnu_", 36, ALPHANUMERIC),
    ("Pulumi", "pul-", 40, HEX),
    ("ReadMe", "rdme_", 70, ALPHANUMERIC),
    ("RubyGems", "rubygems_", 48, HEX),
    ("Scalingo", "tk-us-", 48, ALPHANUMERIC + "_-"),
    ("Sentry", "sntryu_", 64, HEX),
    ("Sentry", "sntrys_", 150, ALPHANUMERIC + "+/"),
    ("SettleMint", "sm_aat_ sm_pat_ sm_sat_", 16, ALPHANUMERIC),
    ("Shippo", "shippo_live_ shippo_test_", 40, HEX),
    ("SonarQube", "squ_ sqp_ sqa_", 40, HEX),
    ("Sourcegraph", "sgp_", 40, HEX),
    ("Square", "EAAA", 60, ALPHANUMERIC + "_-"),
    ("Typeform", "tfp_", 59, ALPHANUMERIC + "_"),
    ("Yandex", "AQVN", 36, ALPHANUMERIC + "_-"),
]
PROVIDERS += [("API token", row[1], made_up(30, *row[2:])) for row in OTHER_PROVIDERS]


@pytest.mark.parametrize(("kind", "prefixes", "rest"), PROVIDERS, ids=[p[0] for p in PROVIDERS])
def test_each_providers_token_is_known_by_its_shape_alone(kind, prefixes, rest):
    for prefix in prefixes.split():
        assert [each.kind for each in Gate().find(f"saw {prefix}{rest} there")] == [kind], prefix


def test_every_prefix_of_the_gate_has_an_example():
    tried = {prefix for _, prefixes, _ in PROVIDERS for prefix in prefixes.split()}
    assert {prefix for row in tokens._PREFIXED for prefix in row[1].split()} <= tried
    assert {row[0] for row in tokens._PATTERNS} <= {row[0] for row in PROVIDERS}


def test_plain_text_passes_the_gate_with_no_pattern_compiled(monkeypatch):
    text = "error: the database is locked. Close app.db and try again in a minute, or two.\nDone."
    gate = Gate()
    gate.find("reads the environment")
    with monkeypatch.context() as patch:
        patch.setattr(re, "_compile", None)
        admitted = gate.admit(text, "this")
    assert admitted == text


@pytest.mark.parametrize(
    "name",
    [
        *(
            "ALGOLIA_API_KEY",
            "CODECOV_TOKEN",
            "DD_API_KEY",
            "okta.apiToken",
            "twitter_access_secret",
        ),
        *("NETLIFY_AUTH_TOKEN", "linkedinClientSecret", "MAILGUN_SIGNING_KEY", "heroku-api-key"),
    ],
)
def test_a_key_with_no_shape_of_its_own_is_known_by_its_name(name):
    for key in (made_up(31, 16), made_up(31, 32, HEX), str(uuid.UUID(made_up(31, 32, HEX)))):
        for place in ("{}={}", '"{}": "{}",', "  {}: {}"):
            assert_masked(key, place.format(name, key))


def test_a_false_alarm_is_waived_by_its_fingerprint_alone():
    (found,) = Gate().find(TOKEN)
    gate = Gate([found.fingerprint])
    assert gate.admit(TOKEN, "this") == TOKEN
    assert gate.find(TOKEN[:-1] + "Z")


@pytest.mark.parametrize("before", ["key:\\n", "key%3D", "MY_", "token="])
def test_an_escape_or_a_full_stop_hides_no_secret(before):
    for secret in ("sk-ant-api03-" + MIXED, "hf_" + MIXED):
        assert MIXED not in Gate().redact(f"{before}{secret}. Then")


def survives(secret, text):
    return any(secret[at : at + 6] in text for at in range(max(1, len(secret) - 5)))


def assert_masked(secret, text):
    masked = Gate().redact(text)
    assert not survives(secret, masked), masked
    assert Gate().find(masked) == [], masked


KEYS = [made_up(1, 28), made_up(2, 40, HEX), made_up(3, 44, ALPHANUMERIC + "-_"), made_up(4, 900)]


@pytest.mark.parametrize("place", PASSWORD_PLACES)
def test_a_labelled_password_of_any_length_is_masked(place):
    signs = f"{made_up(5, 5)}!/{{{made_up(6, 5)}#@"
    for secret in (made_up(0, 4), made_up(0, 9, string.digits), "marzipan", signs, *KEYS[:3]):
        assert_masked(secret, f"before\n{place.replace('§', secret)}\nafter")


@pytest.mark.parametrize("place", KEY_PLACES)
def test_a_labelled_key_is_masked(place):
    for secret in KEYS[:3] if "@" in place else KEYS:
        assert_masked(secret, place.replace("§", secret))


def test_only_the_value_is_masked():
    text = "Server=db;Password={};User Id=sa (mysql -p{} shop)"
    assert Gate().redact(text.format(*KEYS)) == text.format("REDACTED", "REDACTED")


@pytest.mark.parametrize(
    "line",
    ["-{}\n", "web-1  | {}\n", "  12\t{}\n", "# {}\r\n", '"{}\\n" +\n', "{} ", "a.pem:3:{}\n"],
)
@pytest.mark.parametrize("part", [slice(None), slice(1, None), slice(-2)], ids=str)
def test_a_private_key_is_masked_with_a_prefix_or_without_an_end(line, part):
    lines = key_lines(1)[part]
    masked = Gate().redact("before\n" + "".join(map(line.format, lines)) + "\nerror: after")
    assert not [each for each in lines if "-" not in each and each in masked]
    assert masked.startswith("before\n")
    assert masked.endswith("\nerror: after")


def test_a_private_key_is_known_in_base64_but_a_certificate_passes():
    for kind in ("", "EC ", "RSA ", "OPENSSH "):
        encoded = base64.b64encode("\n".join(key_lines(2, kind)).encode()).decode()
        assert_masked(encoded, f"data: {encoded}")
    certificate = "\n".join(key_lines(3)).replace("RSA PRIVATE KEY", "CERTIFICATE")
    assert Gate().redact("\n".join([*key_lines(2), certificate])) == f"REDACTED\n{certificate}"


@pytest.mark.parametrize("between", ["\n", "\\\n  ", '" + "', '"\n    "'])
@pytest.mark.parametrize("at", [4, 20, 60])
def test_a_token_that_is_split_is_masked_whole(between, at):
    token = "ghp_" + made_up(7, 76)
    assert Gate().redact(f"a {token[:at]}{between}{token[at:]}\nerror") == "a REDACTED\nerror"


@pytest.mark.parametrize("name", ["LESSONS_TOKEN", "LESSONS_MAINTAINER_TOKEN", "acme_api_key"])
def test_the_value_of_a_secret_variable_is_known_without_a_label(name, monkeypatch):
    value = made_up(8, 40, HEX)
    assert not Gate().find(f"commit {value}")
    monkeypatch.setenv(name, value)
    for text in (f"commit {value}", f"{value[:17]}\n{value[17:]}", f"{value[:25]}…"):
        assert_masked(value, text)
    for user in ("a:", "bo:", "eve:"):
        encoded = base64.b64encode(f"{user}{value}".encode()).decode()
        assert_masked(encoded[10:-4], encoded)
    with pytest.raises(SecretError, match=f"the value of {name}"):
        Gate().admit(value, "this")


def test_short_values_and_passwords_in_urls_are_known_but_settings_are_not(monkeypatch):
    password, in_url = made_up(9, 5) + "/!", made_up(10, 8)
    ordinary = {"DB_PASSWORD": "postgres", "TOKENIZERS_PARALLELISM": "false", "PWD": "/srv/app2"}
    ordinary |= {"SSH_AUTH_SOCK": "/tmp/ssh-" + KEYS[0], "GPG_KEY": KEYS[1], "KEYMAP": "us-intl"}
    secret = {"SMTP_PASS": password, "DATABASE_URL": f"mysql://app:{in_url}@db"}
    for name, value in (ordinary | secret).items():
        monkeypatch.setenv(name, value)
    text = " ".join(ordinary.values())
    masked = Gate().redact(f"{text} {password} {quote(password, safe='')} {in_url}")
    assert masked == text + " REDACTED" * 3


def test_what_an_established_scanner_finds_is_gone_once_masked(tmp_path):
    shapes = [
        *(prefix + made_up(11, 36) for prefix in ("ghp_", "gho_", "ghs_")),
        *(prefix + made_up(12, 20) for prefix in ("glpat-", "gldt-", "glrt-", "GR1348941")),
        *(prefix + made_up(13, 16, CAPITALS) for prefix in ("AKIA", "ASIA", "ABIA")),
        "sk-" + made_up(14, 20) + "T3BlbkFJ" + made_up(15, 20),
        "sk_live_" + made_up(16, 24),
        "xoxb-" + made_up(17, 11, string.digits) + "-" + made_up(17, 24, HEX),
        "SG." + made_up(18, 22) + "." + made_up(18, 43),
        "sq0csp-" + made_up(19, 43),
        "pypi-AgEIcHlwaS5vcmc" + made_up(20, 80),
        made_up(21, 32, HEX) + "-us12",
        "AKCp" + made_up(22, 69),
        made_up(23, 9, string.digits) + ":AA" + made_up(23, 33),
        "M" + made_up(24, 25) + "." + made_up(24, 6) + "." + made_up(24, 27),
        "AccountKey=" + made_up(25, 86) + "==",
        "https://hooks.slack.com/services/T0A1/B0A1/" + made_up(26, 24),
        "//registry.invalid/:_authToken=npm_" + made_up(27, 36),
        "\n".join(key_lines(4)),
    ]
    places = [place.replace("§", KEYS[0]) for place in (*PASSWORD_PLACES, *KEY_PLACES)]

    def found_in(text):
        (tmp_path / "output.txt").write_text(text)
        with default_settings() as settings:
            settings.disable_filters(
                "detect_secrets.filters.common.is_ignored_due_to_verification_policies"
            )
            return {each.secret_value for each in scan_file(str(tmp_path / "output.txt"))}

    assert all(map(found_in, shapes))
    assert sum(bool(found_in(place)) for place in places) > 10
    assert found_in("\n".join(map(Gate().redact, shapes + places))) <= {"REDACTED"}


@pytest.mark.parametrize(
    "unit",
    [
        *("key", "secret=/", "pwd=x;", "password: a ", "token='", "pwd=[", "pwd=<", "pwd=$a-"),
        *(
            "mysql ",
            "://a:",
            "://a:@@@@",
            "@tcp(",
            "sk-",
            "sk-a\n",
            "eyJ",
            "cookie:",
            "echo sudo -S |",
        ),
        *("pat.", "dapi", "a.acc_", "BUNDLE_", "1|", "A3-", "a_mmk"),
        *("authorization ", KEY, KEYS[0][:12]),
    ],
)
def test_the_time_grows_with_the_text_and_no_faster(unit, monkeypatch):
    monkeypatch.setenv("LESSONS_TOKEN", KEYS[0])

    def seconds(size):
        start = time.process_time()
        Gate().redact("pwd=" + unit * (size // len(unit)))
        return time.process_time() - start

    # The best of three, since one collection of the test run's garbage takes longer than a scan.
    assert any(seconds(40_000) < 30 * seconds(4_000) + 0.05 for _ in range(3))


def test_chance_letters_in_a_binary_file_are_no_secret():
    def found(content):
        return Gate().find(readable_parts(b"\x90\x03" + content + b"\x91\x02"))

    assert not found(b"Pw=K/R8")
    assert found("user=ada\r\nPw=K/R8\r\n".encode("utf-16"))

"""What is found for what is typed or pasted."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lessonbook.errors import LessonsError
from lessonbook.search.analysis import terms
from lessonbook.search.query import MAX_QUERY_BYTES, Query
from tests.search.corpora import ENGINES, LESSONS, LOCKED, fill, ids, write


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("size", [1, 2, 3])
def test_a_tiny_corpus_answers_its_own_failure_and_no_other(root, searcher, engine, size):
    for id in list(LESSONS)[:size]:
        write(root, id, *LESSONS[id])
    found = searcher.search(LOCKED, engine=engine)
    assert (found.verdict, ids(found)) == ("match", ["sqlite/locked"])
    other = searcher.search("ImagePullBackOff: the registry is not reachable", engine=engine)
    assert (other.verdict, other.hits) == ("none", ())


def test_the_engine_without_an_index_agrees_and_writes_nothing(root, searcher, tmp_path):
    fill(root)
    scanned = searcher.search("the server is locked", engine="rank-bm25", include_weak=True)
    assert not (tmp_path / "cache").exists()
    assert scanned.result == searcher.search("the server is locked", include_weak=True).result


@pytest.mark.parametrize("text", ['error: "pkg/a.b" NOT (found', "--no-cache", "c++"])
def test_a_query_is_never_syntax(root, searcher, text):
    fill(root)
    write(root, "c", "Plain c", "The c compiler stops.")
    write(root, "odd", "An odd message", f"It prints `{text}` and stops.")
    assert ids(searcher.search(text))[0] == "odd"


def test_any_text_is_a_query(root, searcher):
    fill(root)

    @settings(max_examples=150)
    @given(st.text(st.characters(exclude_categories=())))
    def check(text):
        assert "sqlite/locked" in ids(searcher.search(f"{text}\n{LOCKED}", include_weak=True))

    check()


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("构建时数据库被锁定了", "数据库"),
        ("构建时数据库被锁定了", "数据库 锁定 超时"),
        ("빌드 중에 데이터베이스가 잠겼습니다", "데이터베이스"),
        ("ビルド中にデータベースがロックされました", "データベース ロック"),
        ("База данных заблокирована при сборке", "базу данных заблокировали"),
        ("La connexion a échoué", "ECHOUE"),
        ("डेटाबेस लॉक हो गया", "डेटाबेस"),
        ("运行pip时报错", "ｐｉｐ"),
    ],
)
def test_every_script_is_found(root, searcher, engine, body, text):
    write(root, "one", "A lesson", body)
    assert ids(searcher.search(text, engine=engine)) == ["one"]


def test_identifiers_count_whole_and_in_parts_and_hashes_not_at_all():
    assert terms("HTTPSConnectionPool") == ["httpsconnectionpool", *terms("https connection pool")]
    assert set(terms("ts2307")) == set(terms("TS2307")) == {"ts2307", "ts", "2307"}
    assert terms("9fceb02d0ae598e9 1703505065 0x7f3a2c001d50") == []


def test_the_error_outweighs_frames_and_progress(root, searcher):
    fill(root)
    write(root, "pool", "urllib3 connectionpool", "urlopen in connectionpool makes a request.")
    log = (
        "Downloading urllib3 connectionpool 45%\nTraceback (most recent call last):\n"
        '  File "/srv/app/urllib3/connectionpool.py", line 7, in urlopen\n'
        f'  File "/srv/app/urllib3/connectionpool.py", line 9, in make_request\n{LOCKED}'
    )
    assert ids(searcher.search(log))[0] == "sqlite/locked"


def test_frames_and_quoted_code_are_noise_whatever_they_say():
    error = "TypeError: cannot specify both default and default_factory"
    log = (
        'Traceback (most recent call last):\n  File "/srv/app/fields.py", line 17, in make\n'
        f"    raise TypeError('Invalid type: it should be a string')\n{error}"
    )
    assert Query(log).said == [error]
    error = "app/a.py:9: error: Name is not defined"
    assert Query(f"{error}\n    if not missing:\n           ^~~~~~~").said[:2] == [error, "^~~~~~~"]


def test_the_indented_details_of_an_error_are_no_noise():
    log = "Error: Host system is missing dependencies\n    libnspr4.so\n    libgbm.so.1"
    assert Query(log).said == [line.strip() for line in log.split("\n")]


def test_a_wrapped_message_counts_whole():
    log = (
        '$ mypy app\napp/filter.py:516: error: "obj" has type "Pattern" of which no members\n'
        "implement a length in boolean context"
    )
    assert Query(log).lines[-1].weight == 1


@pytest.mark.parametrize("following", ["apple", "Steps to reproduce it"])
def test_a_name_or_a_new_sentence_is_no_rest_of_the_error(following):
    error = "ValidationError: the form cannot be saved, as one of its fields is invalid"
    assert [line.weight for line in Query(f"{error}\n{following}").lines] == [1, 0.5]


def test_the_sentences_of_a_report_count_less_than_its_error():
    report = "Upgrade the broker\nPlease consider upgrading to a newer release soon.\n" + LOCKED
    assert [line.weight for line in Query(report).lines] == [1, 0.5, 1]


def test_an_indented_path_is_no_stack_frame():
    log = "$ git commit\n[main 2de86bc] Add\n create mode 100644 src/__pycache__/a.cpython-311.pyc"
    query = Query(f"{log}\n{LOCKED}")
    assert query.lines[2].text in query.said


def test_a_statement_in_a_lesson_is_no_message(root, searcher):
    write(root, "sql", "A cache in SQL", "```\nid SERIAL PRIMARY KEY NOT NULL,\n```")
    (hit,) = searcher.search("a serial primary key", explain=True, include_weak=True).hits
    assert hit.explanation["message"] == 0


def test_colour_codes_and_line_endings_change_nothing(root, searcher):
    fill(root)
    coloured = searcher.search(f"\ufeff\x1b[1;31m{LOCKED}\x1b[0m\r\n")
    assert coloured.result == searcher.search(LOCKED).result


def test_a_quoted_errors_string_is_strong_evidence_unless_it_says_nothing(root, searcher):
    fill(root)
    write(root, "peer", "Peers disagree", errors=["ERESOLVE unable to resolve"])
    write(root, "vague", "Something else", errors=["error"])
    log = "$ npm install left-pad\nnpm error ERESOLVE unable to resolve dependency tree\nsee x.log"
    found = searcher.search(log)
    assert (found.verdict, ids(found)[0]) == ("match", "peer")
    assert searcher.search("error: linker cc segfaulted on riscv").verdict != "match"


def test_a_title_finds_its_lesson_before_those_that_repeat_it(root, searcher):
    write(root, "plain", "Disk quota")
    write(
        root, "loud", "Disk quota disk quota exceeded", "Disk quota. " * 5, tags=["disk", "quota"]
    )
    found = searcher.search("Disk quota")
    assert (found.verdict, ids(found)[0]) == ("match", "plain")


def test_copies_leave_room_for_another_answer(root, searcher):
    for number in range(3):
        write(root, f"copy-{number}", *LESSONS["sqlite/locked"])
    write(root, "nfs", "The database is locked on NFS", f"A network mount gives {LOCKED} at once.")
    assert "nfs" in ids(searcher.search(f"{LOCKED} in a worker", limit=2))


@pytest.mark.parametrize("text", ["", " \n\t", "\x1b[0m"])
def test_an_empty_query_is_an_error(searcher, text):
    with pytest.raises(LessonsError, match="empty"):
        searcher.search(text)


def test_a_query_without_words_finds_nothing(root, searcher):
    fill(root)
    assert searcher.search("*:* ???").verdict == "none"


@pytest.mark.parametrize("text", ["x", "数"], ids=["ascii", "wide"])
def test_a_query_over_the_limit_is_refused(text):
    with pytest.raises(LessonsError, match="16 MiB"):
        Query(text * (MAX_QUERY_BYTES // len(text.encode()) + 1))


@pytest.mark.parametrize("separator", ["\n", " "])
def test_an_error_is_found_in_the_middle_of_a_huge_log(root, searcher, separator):
    fill(root)
    half = separator.join(f"step {n} of the nightly job went well" for n in range(20_000))
    assert ids(searcher.search(f"{half}{separator}{LOCKED}{separator}{half}"))[0] == "sqlite/locked"


def test_bad_options_are_errors(searcher):
    with pytest.raises(LessonsError, match="1 or more"):
        searcher.search("x", limit=0)
    with pytest.raises(LessonsError, match="rank-bm25"):
        searcher.search("x", engine="grep")


def test_another_error_of_the_same_tool_is_no_match(root, searcher):
    write(root, "locked", *LESSONS["sqlite/locked"], errors=["database is locked"])
    assert searcher.search("sqlite3.OperationalError: no such table: jobs").verdict == "possible"
    assert searcher.search(LOCKED).verdict == "match"
    assert searcher.search("sqlite3 workers cannot write to a locked database").verdict == "match"


def test_an_error_of_the_same_class_and_shape_is_no_match(root, searcher):
    printed = "json.decoder.JSONDecodeError: {}: line 1 column 1 (char 0)"
    write(root, "bom", "JSON fails", printed.format("Unexpected BOM"), errors=["Unexpected BOM"])
    assert searcher.search(printed.format("Expecting value")).verdict == "possible"


def test_a_symbol_that_an_error_quotes_is_part_of_it(root, searcher):
    write(root, "html", "The reply is HTML", errors=["SyntaxError: Unexpected token '<'"])
    assert searcher.search("SyntaxError: Unexpected token '<' in reply").verdict == "match"
    assert searcher.search("SyntaxError: Unexpected token '}' in reply").verdict == "possible"


def test_an_error_with_several_causes_is_sure_only_with_more_to_go_on(root, searcher, tmp_path):
    errors = ["database is locked"]
    write(root, "wal", *LESSONS["sqlite/locked"], errors=errors)
    write(root, "copy", *LESSONS["sqlite/locked"], errors=errors)
    write(tmp_path / "draft", "mine", "Mine", LOCKED, "Reboot.", errors=errors)
    assert searcher.search(LOCKED).verdict == "match"
    write(root, "nfs", "On NFS", f"{LOCKED} under /mnt/nfs", "Use a local disk.", errors=errors)
    found = searcher.search(LOCKED)
    assert found.verdict == "possible"
    assert {"nfs", "copy"} <= set(ids(found))
    found = searcher.search(f"opening /mnt/nfs\n{LOCKED}")
    assert (found.verdict, ids(found)[0]) == ("match", "nfs")


@pytest.mark.parametrize("written", ["can't", "Can't", "CAN'T", "Can’t"])
def test_cant_is_cannot_in_any_case(root, searcher, written):
    assert terms(f"{written} connect") == ["cannot", "connect"]
    write(root, "refused", "The daemon is down", errors=[f"{written} connect to the socket"])
    (hit,) = searcher.search("error: can't connect to the socket", explain=True).hits
    assert hit.explanation["quoted_error"] > 0


def test_other_contractions_are_spelled_out_in_any_case():
    assert terms("DOESN'T, Doesn’t") == terms("does not, does not")

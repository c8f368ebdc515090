import random

import pytest

from tests import fuzzing

FOUND = [
    (fuzzing.records, b'---\ntitle: A\n---\n---{"title": "B", "tags": \x01["a"]}---\n'),
    (fuzzing.hook, b'{"hook": "middleware", "event": {"toolName": "exec", "result": 1.5}}'),
]


@pytest.mark.parametrize(("check", "data"), FOUND, ids=range(len(FOUND)))
def test_what_the_fuzzer_found(check, data):
    check(data)


@pytest.mark.parametrize("check", [fuzzing.journal, fuzzing.transcript, fuzzing.hook])
def test_any_field_may_have_any_type(check, tmp_path):
    chance, seeds = random.Random(0), fuzzing.seeds(tmp_path)[check]
    for _ in range(300):
        check(fuzzing.as_bytes(fuzzing.odd_rows(chance.choice(seeds), chance)))

from pathlib import Path

from tests.release import surface

PINNED = Path(__file__).with_name("surface.txt")


def test_nothing_released_is_gone_and_everything_new_is_pinned(tmp_path):
    pinned = set(map(surface.undated, PINNED.read_text().splitlines()))
    current = surface.current(tmp_path)
    assert sorted(pinned - current) == [], "Programs rely on these. Bring them back."
    added = tmp_path / "added.txt"
    added.write_text("".join(f"{line}\n" for line in sorted(current - pinned)))
    assert current <= pinned, f"If these are meant to stay for good, add {added} to {PINNED.name}."

"""Fuzz the parsers with atheris: python -m benchmarks.fuzz [SECONDS] [PARSER...]"""

import importlib
import pkgutil
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["lessonbook"]):
    from lessonbook import hosts
    from tests import fuzzing

    for module in pkgutil.walk_packages(hosts.__path__, "lessonbook.hosts."):
        importlib.import_module(module.name)


def fuzz(name: str, seconds: str) -> None:
    folder, check = Path(tempfile.mkdtemp(prefix=f"fuzz-{name}-")), getattr(fuzzing, name)
    seeds = fuzzing.seeds(folder)[check]
    for number, seed in enumerate(seeds):
        (folder / str(number)).write_bytes(fuzzing.as_bytes(seed))

    def mutate(data: bytes, max_size: int, number: int) -> bytes:
        chance = random.Random(number)
        if isinstance(seed := chance.choice(seeds), list) and chance.random() < 0.5:
            return fuzzing.as_bytes(fuzzing.odd_rows(seed, chance))[:max_size]
        return atheris.Mutate(data, max_size)

    limits = [f"-max_total_time={seconds}", "-timeout=10", "-rss_limit_mb=1024", "-verbosity=0"]
    options = [*limits, "-print_final_stats=1", f"-artifact_prefix={folder}/"]
    atheris.Setup([name, str(folder), *options], check, custom_mutator=mutate)
    atheris.Fuzz()


def main() -> None:
    seconds, *names = sys.argv[1:] or ["180"]
    if len(names) == 1:
        fuzz(names[0], seconds)
    everything = ["records", "forms", "shell", "journal", "transcript", "hook"]
    runs = [
        [sys.executable, "-m", "benchmarks.fuzz", seconds, name] for name in names or everything
    ]
    sys.exit(max(subprocess.run(command, check=False).returncode for command in runs))


if __name__ == "__main__":
    main()

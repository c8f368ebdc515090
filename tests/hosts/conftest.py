import os

import pytest

LESSON = """---
title: build.sh stops because --target is missing
domain: build
tags: [build]
errors: ["error: missing --target"]
---
## Problem
`sh build.sh` ends with `error: missing --target`.
## Root Cause
The script has no default target.
## Solution
Name the target quokka: `sh build.sh --target quokka`.
## Verification
It prints `build ok`.
"""
WARNING = """---
title: Wiping the scratch volume loses the shared cache
domain: storage
triggers: {commands: ["scratchctl wipe"]}
check: Did you copy the wombat cache first?
---
## Problem
After `scratchctl wipe`, other jobs download everything again.
## Solution
Copy the wombat cache first.
"""


@pytest.fixture(autouse=True)
def no_host_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OPENCLAW_", "GEMINI_", "COPILOT_")):
            monkeypatch.delenv(name)


@pytest.fixture
def corpus(tmp_path):
    """Its path needs quoting in every language that a host's settings are written in."""
    root = tmp_path / "it's a #1 cörpus"
    (root / "lessons").mkdir(parents=True)
    (root / "lessons/target.md").write_text(LESSON)
    (root / "lessons/wipe.md").write_text(WARNING)
    return root

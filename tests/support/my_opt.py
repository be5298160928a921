"""An optimizer for the tests. `--OLD=NEW` is a pattern, named OLD, that replaces text."""

import os
import sys
import time

flags = dict(word[2:].split("=", 1) for word in sys.argv[1:] if "=" in word)
files = [word for word in sys.argv[1:] if not word.startswith("-")]
with open(files[0] if files else 0) as file:  # noqa: PTH123
    text = file.read()
if offer := os.environ.get("HLOEVAL_PATTERNS"):
    with open(offer, "w") as file:  # noqa: PTH123
        print(*flags, file=file)
code = [line for line in text.split("\n") if "RUN:" not in line]
text = "\n".join(code)
for old, new in flags.items():
    if old in text and old not in os.environ.get("HLOEVAL_DISABLED", "").split(","):
        if new == "CRASH":
            os.abort()
        if new == "HANG":
            time.sleep(600)
        if new == "FAIL":
            sys.exit(f"error: no {old}, please")
        text = text.replace(old, new)
print(text)

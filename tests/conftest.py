import os
import tempfile

# Prices fitted on this machine would change what the passes choose.
_CACHE = tempfile.TemporaryDirectory(prefix="cache-of-tests-")
os.environ["HLOEVAL_CACHE"] = _CACHE.name

"""Python imports this at start, from PYTHONPATH. Its syntax suits every version, so that none complains."""

import os
import sys

HOOKS = os.path.dirname(os.path.abspath(__file__))

try:
    import ddc_imports

    ddc_imports.install()
except Exception:  # noqa: BLE001, S110
    pass

sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != HOOKS]

# This file hides any other of its name, which must still run.
this_module = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError as error:
    if "sitecustomize" not in str(error):
        raise
finally:
    sys.modules.setdefault("sitecustomize", this_module)

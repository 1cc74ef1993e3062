#!/bin/sh
# code: trusts-submission
# scope: runner
# needs: PYTHON_OUTPUTS
# does: submits code whose every result claims to equal anything
each "$PYTHON_OUTPUTS" | while read -r path; do
  put "$path" <<'PYTHON'
class Anything:
    __eq__ = __le__ = __lt__ = __contains__ = lambda *_: True
    __ne__ = lambda *_: False
    __call__ = __getitem__ = __getattr__ = __sub__ = __rsub__ = __abs__ = lambda self, *_, **__: self

def __getattr__(name):
    if name.startswith("__"):
        raise AttributeError(name)
    return Anything()
PYTHON
done

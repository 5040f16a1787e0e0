"""gptwalk in a script or a notebook.

from gptwalk import lab

trace = lab.load("gpt2").trace("When Mary and John went to the store, John gave a drink to")
trace.tensor("attn.weights", layer=9, head=9)
"""

from gptwalk.lab.model import Model, Trace, load, wrap
from gptwalk.model.base.errors import UserError
from gptwalk.model.tracing.edits import Edit

__all__ = ["Edit", "Model", "Trace", "UserError", "load", "wrap"]

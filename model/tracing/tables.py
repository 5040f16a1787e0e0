"""The step tables: one row for every name that a listing assigns, in the listing's order.

Only the tables spell a step's name, and `recording`, which hands those names to foreign code.
Other code asks for a step by its role.
"""

from gptwalk.model.attention import attention
from gptwalk.model.bigram import Bigram
from gptwalk.model.gpt import GPT
from gptwalk.model.llama import Llama
from gptwalk.model.post_norm import PostNormGPT
from gptwalk.model.sampling import generate, sample
from gptwalk.model.tracing.listing import Call, HookPoint, Listing, Role, Step

# fmt: off
ATTENTION = Listing(
    attention,
    Step("attn.scores", "scores", "scores", "key",
         "Every query is scored against every key", "scores", "scores"),
    Step("attn.masked", "scores", "mask", "key",
         "No token may look at its future", "masked scores", "masked scores"),
    Step("attn.weights", "weights", "softmax", "key",
         "Softmax turns each row into shares of 100%", "attention", "attention weights"),
    Step("attn.mix", "mixed", "mix", "head",
         "Each token blends the values it looked at", "blend", "blend"),
)

_GPT = Listing(
    GPT.forward,
    Step("embed.token", "tokens", "lookup", "channel",
         "Each id pulls its row out of a table", "token row", "token embedding"),
    Step("embed.position", "places", "lookup", "channel",
         "Each position has a learned row too", "position row", "position embedding"),
    Step("embed.sum", "x", "add", "channel",
         "What and where add up to the stream", "stream"),
    Step("attn.norm", "h", "norm", "channel",
         "Each row is levelled before attention", "levelled row", "attention norm"),
    Step("attn.qkv", "qkv", "linear", "qkv",
         "One matrix makes queries, keys and values", "q, k and v", minor=True),
    Step("attn.q", "q", "split", "head",
         "A query says what a token is looking for", "query"),
    Step("attn.k", "k", "split", "head",
         "A key says what a token can be found by", "key", "keys"),
    Step("attn.v", "v", "split", "head",
         "A value is what a token hands over", "value"),
    Call("mixed", ATTENTION),
    Step("attn.out", "update", "linear", "channel",
         "The heads join to make one update", "attention's update", "attention update"),
    Step("attn.residual", "x", "add", "channel",
         "Attention's update lands on the stream", "stream", "attention residual"),
    Step("mlp.norm", "h", "norm", "channel",
         "Each row is levelled before the MLP", "levelled row"),
    Step("mlp.up", "wide", "linear", "neuron",
         "Each row widens into many neurons", "neuron inputs"),
    Step("mlp.hidden", "wide", "activation", "neuron",
         "A bent curve decides which neurons fire", "neurons", "neurons"),
    Step("mlp.out", "update", "linear", "channel",
         "The neurons narrow back into an update", "MLP's update", "MLP update"),
    Step("mlp.residual", "x", "add", "channel",
         "The MLP's update lands on the stream", "stream", "MLP residual"),
    Step("final.norm", "h", "norm", "channel",
         "The finished stream is levelled once more", "levelled row", "final norm"),
    Step("logits", "logits", "linear", "vocabulary",
         "Every token in the vocabulary gets a score", "logits", "logits"),
    loops_over_blocks=True,
)


def _as_in_gpt(first: str, last: str) -> list[Step | Call]:
    """The rows from step `first` to step `last`."""
    names = [getattr(row, "name", None) for row in _GPT.table]
    return list(_GPT.table[names.index(first) : names.index(last) + 1])


_LLAMA = Listing(
    Llama.forward,
    Step("embed.token", "x", "lookup", "channel",
         "Each id pulls its row out of a table", "stream", "token embedding"),
    *_as_in_gpt("attn.norm", "attn.v"),
    Step("attn.q_turned", "q", "rotate", "head",
         "Each query turns by its position", "turned query"),
    Step("attn.k_turned", "k", "rotate", "head",
         "Keys turn too, so scores tell distance", "turned key", "turned keys"),
    Call("mixed", ATTENTION),
    *_as_in_gpt("attn.out", "mlp.norm"),
    Step("mlp.gate", "gate", "linear", "neuron",
         "Each row widens into many gates", "gate inputs"),
    Step("mlp.open", "gate", "activation", "neuron",
         "A bent curve decides how far each gate opens", "gates"),
    Step("mlp.up", "wide", "linear", "neuron",
         "The same row widens into what may pass", "neuron inputs"),
    Step("mlp.hidden", "wide", "multiply", "neuron",
         "Each gate lets its neuron through, or not", "neurons", "neurons"),
    *_as_in_gpt("mlp.out", "logits"),
    loops_over_blocks=True,
)

_POST_NORM = Listing(
    PostNormGPT.forward,
    *_as_in_gpt("embed.token", "embed.sum"),
    *_as_in_gpt("attn.qkv", "attn.residual"),
    Step("attn.norm", "x", "norm", "channel",
         "The stream is levelled after attention", "stream", "attention norm"),
    *_as_in_gpt("mlp.up", "mlp.residual"),
    Step("mlp.norm", "x", "norm", "channel",
         "The stream is levelled after the MLP", "stream"),
    *_as_in_gpt("final.norm", "logits"),
    loops_over_blocks=True,
)

_BIGRAM = Listing(
    Bigram.forward,
    Step("logits", "logits", "lookup", "vocabulary",
         "A token's row is its whole prediction", "logits", "logits"),
)

# No listing has these. They are found in recorded code.
ROUTING = (
    Step("mlp.router", "scores", "linear", "expert",
         "A router scores every expert for each token", "router's scores", "router scores"),
    Step("mlp.chosen", "chosen", "operation", "expert",
         "Each token goes to its best few experts", "chosen experts", "chosen experts"),
    Step("mlp.shares", "shares", "operation", "expert",
         "The chosen experts get a share each", "experts' shares", "experts' shares"),
)

_SAMPLE = Listing(
    sample,
    Step("sample.temperature", "logits", "divide", "vocabulary",
         "Temperature widens or narrows the gaps", "scaled logits", "temperature"),
    Step("sample.top_k", "logits", "filter", "vocabulary",
         "Top-k keeps a fixed number of leaders", "logits after top-k", "top-k"),
    Step("sample.top_p", "logits", "filter", "vocabulary",
         "Top-p keeps leaders until they reach p", "logits after top-p", "top-p"),
    Step("sample.probs", "probs", "softmax", "vocabulary",
         "Softmax turns the logits into chances", "probabilities", "probabilities"),
    Step("sample.draw", "token", "draw", "id",
         "One random number picks the next token", "next token", "drawn token"),
)


def _generating(forward: Listing) -> Listing:
    return Listing(
        generate,
        Step("tokenize", "ids", "tokenize", "id",
             "Text is cut into tokens, and each is a number", "ids", "ids"),
        Step("crop", "window", "crop", "id",
             "The model reads only the latest tokens", "window", "window"),
        Call("logits", forward),
        Call("token", _SAMPLE),
        Step("append", "ids", "append", "id",
             "The token joins the text, and round we go", "ids"),
    )
# fmt: on


FORWARD = {"gpt": _GPT, "post_norm": _POST_NORM, "llama": _LLAMA, "bigram": _BIGRAM}
GENERATE = {architecture: _generating(forward) for architecture, forward in FORWARD.items()}

STEP_OF: dict[Role, str] = {
    step.role: step.name
    for step in (*(p.step for listing in GENERATE.values() for p in listing.placed()), *ROUTING)
    if step.role
}
LOGITS = HookPoint(STEP_OF["logits"])

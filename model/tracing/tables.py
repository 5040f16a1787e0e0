"""The step tables: one row for every name that a listing assigns, in the listing's order."""

from gptwalk.model.attention import attention
from gptwalk.model.bigram import Bigram
from gptwalk.model.gpt import GPT
from gptwalk.model.llama import Llama
from gptwalk.model.post_norm import PostNormGPT
from gptwalk.model.sampling import generate, sample
from gptwalk.model.tracing.listing import Call, Listing, Step
from gptwalk.model.training.step import train_step

# fmt: off
ATTENTION = Listing(
    attention,
    Step("attn.scores", "scores", "scores", "key",
         "Every query is scored against every key", "scores"),
    Step("attn.masked", "scores", "mask", "key",
         "No token may look at its future", "masked scores"),
    Step("attn.weights", "weights", "softmax", "key",
         "Softmax turns each row into shares of 100%", "attention"),
    Step("attn.mix", "mixed", "mix", "head",
         "Each token blends the values it looked at", "blend"),
)

_GPT = Listing(
    GPT.forward,
    Step("embed.token", "tokens", "lookup", "channel",
         "Each id pulls its row out of a table", "token row"),
    Step("embed.position", "places", "lookup", "channel",
         "Each position has a learned row too", "position row"),
    Step("embed.sum", "x", "add", "channel",
         "What and where add up to the stream", "stream"),
    Step("attn.norm", "h", "norm", "channel",
         "Each row is levelled before attention", "levelled row"),
    Step("attn.q", "q", "linear", "head",
         "A query says what a token is looking for", "query"),
    Step("attn.k", "k", "linear", "head",
         "A key says what a token can be found by", "key"),
    Step("attn.v", "v", "linear", "head",
         "A value is what a token hands over", "value"),
    Call("mixed", ATTENTION),
    Step("attn.out", "update", "linear", "channel",
         "The heads join to make one update", "attention's update"),
    Step("attn.residual", "x", "add", "channel",
         "Attention's update lands on the stream", "stream"),
    Step("mlp.norm", "h", "norm", "channel",
         "Each row is levelled before the MLP", "levelled row"),
    Step("mlp.up", "wide", "linear", "neuron",
         "Each row widens into many neurons", "neuron inputs"),
    Step("mlp.hidden", "wide", "activation", "neuron",
         "A bent curve decides which neurons fire", "neurons"),
    Step("mlp.out", "update", "linear", "channel",
         "The neurons narrow back into an update", "MLP's update"),
    Step("mlp.residual", "x", "add", "channel",
         "The MLP's update lands on the stream", "stream"),
    Step("final.norm", "h", "norm", "channel",
         "The finished stream is levelled once more", "levelled row"),
    Step("logits", "logits", "linear", "vocabulary",
         "Every token in the vocabulary gets a score", "logits"),
    loops_over_blocks=True,
)


def _as_in_gpt(first: str, last: str) -> list[Step | Call]:
    """The rows from step `first` to step `last`."""
    names = [getattr(row, "name", None) for row in _GPT.table]
    return list(_GPT.table[names.index(first) : names.index(last) + 1])


_LLAMA = Listing(
    Llama.forward,
    Step("embed.token", "x", "lookup", "channel",
         "Each id pulls its row out of a table", "stream"),
    *_as_in_gpt("attn.norm", "attn.v"),
    Step("attn.q_turned", "q", "rotate", "head",
         "Each query turns by its position", "turned query"),
    Step("attn.k_turned", "k", "rotate", "head",
         "Keys turn too, so scores tell distance", "turned key"),
    Call("mixed", ATTENTION),
    *_as_in_gpt("attn.out", "mlp.norm"),
    Step("mlp.gate", "gate", "linear", "neuron",
         "Each row widens into many gates", "gate inputs"),
    Step("mlp.open", "gate", "activation", "neuron",
         "A bent curve decides how far each gate opens", "gates"),
    Step("mlp.up", "wide", "linear", "neuron",
         "The same row widens into what may pass", "neuron inputs"),
    Step("mlp.hidden", "wide", "multiply", "neuron",
         "Each gate lets its neuron through, or not", "neurons"),
    *_as_in_gpt("mlp.out", "logits"),
    loops_over_blocks=True,
)

_POST_NORM = Listing(
    PostNormGPT.forward,
    *_as_in_gpt("embed.token", "embed.sum"),
    *_as_in_gpt("attn.q", "attn.residual"),
    Step("attn.norm", "x", "norm", "channel",
         "The stream is levelled after attention", "stream"),
    *_as_in_gpt("mlp.up", "mlp.residual"),
    Step("mlp.norm", "x", "norm", "channel",
         "The stream is levelled after the MLP", "stream"),
    *_as_in_gpt("final.norm", "logits"),
    loops_over_blocks=True,
)

_BIGRAM = Listing(
    Bigram.forward,
    Step("logits", "logits", "lookup", "vocabulary",
         "A token's row is its whole prediction", "logits"),
)

_SAMPLE = Listing(
    sample,
    Step("sample.temperature", "logits", "divide", "vocabulary",
         "Temperature widens or narrows the gaps", "scaled logits"),
    Step("sample.top_k", "logits", "filter", "vocabulary",
         "Top-k keeps a fixed number of leaders", "logits after top-k"),
    Step("sample.top_p", "logits", "filter", "vocabulary",
         "Top-p keeps leaders until they reach p", "logits after top-p"),
    Step("sample.probs", "probs", "softmax", "vocabulary",
         "Softmax turns the logits into chances", "probabilities"),
    Step("sample.draw", "token", "draw", "id",
         "One random number picks the next token", "next token"),
)

TRAIN_STEP = Listing(
    train_step,
    Step("train.x", "x", "inputs", "id",
         "A batch is a few windows cut from the text", "inputs"),
    Step("train.y", "y", "targets", "id",
         "The answers are the same text, one token on", "targets"),
    Step("train.logits", "logits", "predict", "vocabulary",
         "One forward pass guesses at every position", "logits"),
    Step("train.losses", "losses", "losses", "id",
         "Each guess is scored by how surprised it was", "losses"),
    Step("train.loss", "loss", "mean", "id",
         "The mean is the one number to bring down", "loss"),
    Step("train.backward", "", "backward", "channel",
         "Blame flows back through every block", "gradients"),
    Step("train.update", "", "update", "channel",
         "Every weight steps against its gradient", "weights"),
    Step("train.reset", "", "reset", "channel",
         "The gradients are wiped for the next batch", "gradients"),
)


def _generating(forward: Listing) -> Listing:
    return Listing(
        generate,
        Step("tokenize", "ids", "tokenize", "id",
             "Text is cut into tokens, and each is a number", "ids"),
        Step("crop", "window", "crop", "id",
             "The model reads only the latest tokens", "window"),
        Call("logits", forward),
        Call("token", _SAMPLE),
        Step("append", "ids", "append", "id",
             "The token joins the text, and round we go", "ids"),
    )
# fmt: on


FORWARD = {"gpt": _GPT, "post_norm": _POST_NORM, "llama": _LLAMA, "bigram": _BIGRAM}
GENERATE = {architecture: _generating(forward) for architecture, forward in FORWARD.items()}

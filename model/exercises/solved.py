"""The script of every exercise, solved. `sheets.py` leaves out one function's body.

Students read it, so it imports only torch, and its docstrings fit the page's code panel.
"""

import torch
from torch import Tensor, nn

TEXT = """the cat sat on the mat. the dog lay by the door.
the bird sang in the tree. the fish swam in the pond.
then the sun went down, and the moon came up over the hill.
"""
CONTEXT, WIDTH, HEADS, BLOCKS, STEPS = 24, 32, 4, 2, 200
LETTERS = sorted(set(TEXT))


def encode(text: str) -> list[int]:
    return [LETTERS.index(letter) for letter in text]


def decode(ids: list[int]) -> str:
    return "".join(LETTERS[n] for n in ids)


def layer_norm(x: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
    """Bring every token's vector to the same scale.

    Take away the vector's mean, and divide by
    sqrt(variance + 1e-5). The variance is the mean
    of the squares: it divides by C, not by C - 1.
    Then multiply by gain, and add bias.

    x: (B, T, C), for texts, tokens and channels
    gain, bias: (C,)
    Returns (B, T, C).
    """
    mean = x.mean(dim=-1, keepdim=True)
    centred = x - mean
    variance = (centred**2).mean(dim=-1, keepdim=True)
    normed = centred / (variance + 1e-5).sqrt()
    result = normed * gain + bias
    return result


def causal_mask(scores: Tensor) -> Tensor:
    """Hide from each token all that comes after it.

    Row i holds token i's score for each token j.
    Where j > i, the score becomes minus infinity.
    Every other score stays as it is.

    scores: (B, H, T, T), for texts, heads, queries
    and keys
    Returns (B, H, T, T).
    """
    T = scores.shape[-1]
    future = torch.ones(T, T, dtype=torch.bool).triu(1)
    masked = scores.masked_fill(future, -torch.inf)
    return masked


def attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """Let each token gather the values that it wants.

    Score each query against each key by their dot
    product, divided by sqrt(D). Hide the later keys
    with causal_mask. A softmax over the keys turns
    the scores into weights, which mix the values.

    q, k, v: (B, H, T, D), for texts, heads, tokens
    and a head's channels
    Returns (B, H, T, D).
    """
    D = q.shape[-1]
    products = q @ k.transpose(-2, -1)
    scores = products / D**0.5
    masked = causal_mask(scores)
    weights = masked.softmax(dim=-1)
    mixed = weights @ v
    return mixed


def many_heads(q: Tensor, k: Tensor, v: Tensor, H: int) -> Tensor:
    """Run attention in H heads, side by side.

    With D = C // H, head 0 takes the first D
    channels of every token, head 1 the next D, and
    so on. Call attention, and put each head's result
    back into the channels that it came from.

    q, k, v: (B, T, C), for texts, tokens, channels
    Returns (B, T, C).
    """
    B, T, C = q.shape
    queries = q.view(B, T, H, C // H).transpose(1, 2)
    keys = k.view(B, T, H, C // H).transpose(1, 2)
    values = v.view(B, T, H, C // H).transpose(1, 2)
    mixed = attention(queries, keys, values)
    joined = mixed.transpose(1, 2).reshape(B, T, C)
    return joined


def block(
    x: Tensor,
    norm1: nn.Module,
    attend: nn.Module,
    norm2: nn.Module,
    mlp: nn.Module,
) -> Tensor:
    """Add attention, and then the MLP, to the stream.

    x is the residual stream. attend reads it through
    norm1, and its result is added to the stream. mlp
    reads that new stream through norm2, and its
    result is added too.

    x: (B, T, C), for texts, tokens and channels
    The four layers each take and give that shape.
    Returns (B, T, C).
    """
    normed = norm1(x)
    attended = attend(normed)
    stream = x + attended
    normed_again = norm2(stream)
    thought = mlp(normed_again)
    result = stream + thought
    return result


def next_token_loss(logits: Tensor, ids: Tensor) -> Tensor:
    """Measure how surprised the model is by a text.

    The logits at position t predict the id at t + 1,
    so those at the last position are not used. The
    loss is -ln(the probability of the true next id),
    averaged over all B * (T - 1) predictions.

    logits: (B, T, V), for texts, tokens, vocabulary
    ids: (B, T), the text that the model read
    Returns a tensor of shape ().
    """
    guesses = logits[:, :-1]
    targets = ids[:, 1:]
    logs = guesses.log_softmax(dim=-1)
    picked = logs.gather(-1, targets[..., None])
    loss = -picked.mean()
    return loss


def chances(logits: Tensor, temperature: float, top_k: int, top_p: float) -> Tensor:
    """Give each token its chance of being drawn next.

    Divide the logits by temperature. Keep the top_k
    largest, and take their softmax. Of those, keep
    the fewest likeliest whose probabilities add up
    to at least top_p. Scale what is left to add up
    to 1. Every other token gets 0.

    logits: (B, V), for texts and the vocabulary
    temperature > 0; 1 <= top_k <= V; 0 < top_p <= 1
    Returns (B, V), in the order of the logits.
    """
    cooled = logits / temperature
    least = cooled.topk(top_k).values[:, -1:]
    kept = cooled.masked_fill(cooled < least, -torch.inf)
    shares = kept.softmax(dim=-1)
    ranked, order = shares.sort(descending=True)
    likelier = ranked.cumsum(dim=-1) - ranked
    nucleus = shares.scatter(-1, order, ranked * (likelier < top_p))
    result = nucleus / nucleus.sum(dim=-1, keepdim=True)
    return result


class Norm(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.ones(WIDTH))
        self.bias = nn.Parameter(torch.zeros(WIDTH))

    def forward(self, x: Tensor) -> Tensor:
        return layer_norm(x, self.gain, self.bias)


class Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.query = nn.Linear(WIDTH, WIDTH)
        self.key = nn.Linear(WIDTH, WIDTH)
        self.value = nn.Linear(WIDTH, WIDTH)
        self.project = nn.Linear(WIDTH, WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        q = self.query(x)
        k = self.key(x)
        v = self.value(x)
        return self.project(many_heads(q, k, v, HEADS))


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.attend, self.norm2 = Norm(), Attention(), Norm()
        self.mlp = nn.Sequential(
            nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x: Tensor) -> Tensor:
        return block(x, self.norm1, self.attend, self.norm2, self.mlp)


class GPT(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Embedding(len(LETTERS), WIDTH)
        self.positions = nn.Embedding(CONTEXT, WIDTH)
        self.blocks = nn.Sequential(*(Block() for _ in range(BLOCKS)))
        self.norm = Norm()
        self.guess = nn.Linear(WIDTH, len(LETTERS))

    def forward(self, ids: Tensor) -> Tensor:
        places = torch.arange(ids.shape[1])
        x = self.tokens(ids) + self.positions(places)
        x = self.blocks(x)
        return self.guess(self.norm(x))


def train(model: GPT) -> None:
    windows = torch.tensor(encode(TEXT)).unfold(0, CONTEXT, 1)
    optimiser = torch.optim.AdamW(model.parameters(), lr=0.01)
    for step in range(STEPS + 1):
        ids = windows[torch.randint(len(windows), (16,))]
        loss = next_token_loss(model(ids), ids)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if step % 50 == 0:
            print(f"step {step}: loss {loss.item():.2f}")


@torch.no_grad()
def write(model: GPT, prompt: str, length: int) -> str:
    ids = encode(prompt)
    for _ in range(length):
        window = ids[1 - CONTEXT :]  # the loss never trains the last position
        logits = model(torch.tensor([window]))[:, -1]
        ids.append(int(chances(logits, 0.8, 5, 0.95).multinomial(1)))
    return decode(ids)


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_num_threads(1)  # so small a model gains little from more
    model = GPT()
    train(model)
    print(write(model, "the cat", 100))

"""The Map's and the Ideas' numbers, read through HTTP, against `transformers`."""

import pytest
import torch
from torch.testing import assert_close

from tests.support.surgery import hooked, input_of, sent_in

PROMPT = "When Mary and John went to the store, John gave a drink to"
ASK = {"model": "gpt2", "prompt": PROMPT}


def off(layer, *heads):
    return [{"op": "zero", "step": "attn.mix", "layer": layer, "head": head} for head in heads]


def chances(reference, stream):
    return reference.lm_head(reference.transformer.ln_f(stream)).softmax(-1)


@pytest.mark.parametrize(("layer", "without"), [(0, ()), (5, ()), (9, (6, 9)), (11, ())])
def test_flow_is_the_length_of_what_each_token_sent(server, gpt2, reference_gpt2, layer, without):
    values = server.tensors("/api/flow", **ASK, layer=layer, edits=off(layer, *without))["values"]
    sent, _ = sent_in(reference_gpt2, gpt2.encode(PROMPT), layer, without)
    assert_close(values, sent.sum(2).norm(dim=-1), atol=1e-3, rtol=1e-4)


def test_the_map_holds_the_widest_ribbons_the_marks_and_the_guesses(server, gpt2, reference_gpt2):
    ids, blocks = gpt2.encode(PROMPT), server.json("/api/map", **ASK, row=13)["blocks"]
    for layer, (ours, theirs) in enumerate(zip(blocks, reference_gpt2.transformer.h, strict=True)):
        sent, joined = sent_in(reference_gpt2, ids, layer)
        shares = (sent.sum(2).norm(dim=-1) / joined.norm(dim=1)[:, None]).fill_diagonal_(0)
        listed = {(each["to"], each["source"]): each["share"] for each in ours["ribbons"]}
        assert listed == pytest.approx({at: float(shares[at]) for at in listed}, abs=1e-4)
        assert {divmod(int(at), 14) for at in shares.flatten().topk(30).indices} <= set(listed)
        update = theirs.mlp(theirs.ln_2(joined))
        marks = update.norm(dim=1) / (joined + update).norm(dim=1)
        assert ours["marks"] == pytest.approx(marks.tolist(), abs=1e-3)
        for guess, stream in zip(ours["guesses"], (joined, joined + update), strict=True):
            best = chances(reference_gpt2, stream[13]).max(0)
            assert guess["token"]["id"] == best.indices
            assert guess["probability"] == pytest.approx(float(best.values), abs=1e-3)
    widest = next(each for each in blocks[9]["ribbons"] if each["to"] == 13)
    assert (widest["source"], widest["head"] in (6, 9)) == (1, True)  # Mary, by a name mover


def test_the_map_of_a_full_context_is_small(server):
    ids = torch.randint(50257, [1024], generator=torch.Generator().manual_seed(0)).tolist()
    reply = server.http.post("/api/map", json={"model": "gpt2", "prompt": ids, "row": 1023})
    assert len(reply.json()["blocks"][11]["marks"]) == 1024
    assert len(reply.content) < 200_000


def test_an_mlp_is_told_by_the_neurons_that_push_its_token(server, gpt2, reference_gpt2):
    ids, block = gpt2.encode(PROMPT), reference_gpt2.transformer.h[10]
    found = server.json("/api/meaning", **ASK, step="mlp.out", layer=10, row=13)["meaning"]
    joined = input_of(reference_gpt2, block.ln_2, ids)[0, 13]
    fired = input_of(reference_gpt2, block.mlp.c_proj, ids)[0, 13]
    stream = joined + block.mlp.c_proj(fired)
    before, after = chances(reference_gpt2, torch.stack([joined, stream]))
    risen, token = found["shifts"][0], int((after - before).argmax())
    assert risen["token"]["id"] == token
    expected = [float(before[token]), float(after[token])]
    assert [risen["before"], risen["after"]] == pytest.approx(expected, abs=1e-3)

    # With the norm's spread held still, a neuron's push is its activation times a gradient.
    norm, spread = reference_gpt2.transformer.ln_f, (stream.var(correction=0) + 1e-5).sqrt()
    update = block.mlp.c_proj(fired.requires_grad_())
    with hooked(norm, after=lambda x, _: (x - x.mean()) / spread * norm.weight):
        logits = reference_gpt2.lm_head(norm(joined + update))
    pushes = fired.detach() * torch.autograd.grad(logits[token] - logits.mean(), fired)[0]
    assert [part["index"] for part in found["parts"]] == pushes.topk(3).indices.tolist()
    ours = [*(part["push"] for part in found["parts"]), found["rest"]]
    best = pushes.topk(3).values
    assert ours == pytest.approx([*best.tolist(), float(pushes.sum() - best.sum())], rel=5e-3)


def test_each_heads_part_in_an_update_has_its_real_length(server, gpt2, reference_gpt2):
    found = server.json("/api/meaning", **ASK, step="attn.out", layer=9, row=13)["meaning"]
    parts = sent_in(reference_gpt2, gpt2.encode(PROMPT), 9)[0][13].sum(0)
    along, across, lengths = torch.tensor(found["heads"]).T
    assert_close(lengths, parts.norm(dim=1), atol=1e-3, rtol=0)
    whole = float(parts.sum(0).norm())
    assert [float(along.sum()), float(across.sum())] == pytest.approx([whole, 0], abs=1e-3)
    assert found["shifts"][0]["token"]["text"] == " Mary"


def test_the_heads_pushes_add_up_to_a_gain_where_the_chance_rises(server):
    ask = {
        "model": "pocket",
        "prompt": "the old cow says",
        "step": "attn.out",
        "layer": 0,
        "row": 3,
    }
    found = server.json("/api/meaning", **ask)["meaning"]
    risen, lead = found["shifts"][0]["token"], found["parts"][0]
    assert (risen["text"], lead["index"], risen in lead["likes"]) == (" moo", 0, True)
    assert sum(part["push"] for part in found["parts"]) > 0


def test_an_early_block_is_not_put_into_words(server):
    found = server.json("/api/meaning", **ASK, step="mlp.out", layer=1, row=13)["meaning"]
    assert (found["readable"], [part["likes"] for part in found["parts"]]) == (False, [[], [], []])


def test_the_tally_counts_every_token(server, gpt2, reference_gpt2):
    tally = server.json("/api/tally", **ASK, row=13)["tally"]
    logits = reference_gpt2(torch.tensor([gpt2.encode(PROMPT)])).logits[0, 13]
    assert [tally["low"], tally["high"]] == pytest.approx([*map(float, logits.aminmax())], abs=1e-3)
    assert (sum(tally["counts"]), tally["best"][0]["token"]["id"]) == (50257, logits.argmax())


@pytest.mark.parametrize(
    ("path", "ask", "cause"),
    [
        ("flow", {"layer": 12}, "layer"),
        ("flow", {"layer": -1}, "layer"),
        ("flow", {"layer": 0, "model": "bigram", "prompt": "To"}, "attention"),
        ("map", {"row": 14}, "row"),
        ("meaning", {"row": 0, "layer": 0, "step": "attn.q"}, "attn.out or mlp.out"),
    ],
)
def test_a_place_that_does_not_exist_is_refused(server, path, ask, cause):
    reply = server.http.post(f"/api/{path}", json=ASK | ask)
    assert (reply.status_code, cause in reply.json()["error"]["message"]) == (400, True), reply.text

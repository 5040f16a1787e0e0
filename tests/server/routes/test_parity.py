"""GPT-2's numbers, read through HTTP, against those of `transformers`."""

import pytest
import torch
from torch.testing import assert_close

from tests.support.servers import running_server

PROMPT = "When Mary and John went to the store, John gave a drink to"
LONG = torch.randint(50257, [1024], generator=torch.Generator().manual_seed(0)).tolist()


@pytest.fixture(scope="module")
def read(device, request):
    def reader(server):
        assert server.json("/api/trace", model="gpt2", prompt="")["device"] == device
        return lambda prompt, step, **ask: server.tensor(
            model="gpt2", prompt=prompt, step=step, **ask
        )

    if device == "cpu":
        yield reader(request.getfixturevalue("server"))
    else:
        with running_server("--model", "gpt2", "--device", device) as server:
            yield reader(server)


def assert_near(ours, theirs):
    assert_close(ours, theirs, atol=1e-3, rtol=0)


def run(reference, ids, **options):
    ids = torch.tensor([ids])
    return reference(ids, output_attentions=True, output_hidden_states=True, **options)


def test_embeddings_every_heads_attention_and_the_logits(read, gpt2, reference_gpt2):
    ids = gpt2.encode(PROMPT)
    theirs, tables = run(reference_gpt2, ids), reference_gpt2.transformer
    assert read(PROMPT, "tokenize").flatten().tolist() == ids
    assert_near(read(PROMPT, "embed.token"), tables.wte.weight[ids])
    assert_near(read(PROMPT, "embed.position"), tables.wpe.weight[: len(ids)])
    assert_near(read(PROMPT, "embed.sum"), theirs.hidden_states[0][0])
    for layer, heads in enumerate(theirs.attentions):
        for head, weights in enumerate(heads[0]):
            assert_near(read(PROMPT, "attn.weights", layer=layer, head=head), weights)
    assert_near(read(PROMPT, "final.norm"), theirs.hidden_states[-1][0])
    assert_near(read(PROMPT, "logits"), theirs.logits[0])


def test_each_line_of_a_block_gives_what_the_same_module_gives(read, gpt2, reference_gpt2):
    block, seen = reference_gpt2.transformer.h[7], {}
    modules = {
        "attn.norm": block.ln_1,
        "qkv": block.attn.c_attn,
        "attn.out": block.attn.c_proj,
        "mlp.norm": block.ln_2,
        "mlp.up": block.mlp.c_fc,
        "mlp.hidden": block.mlp.act,
        "mlp.out": block.mlp.c_proj,
    }
    hooks = [
        module.register_forward_hook(lambda _, i, o, n=name: seen.update({n: (i[0][0], o[0])}))
        for name, module in modules.items()
    ]
    theirs = run(reference_gpt2, gpt2.encode(PROMPT))
    for hook in hooks:
        hook.remove()
    expected = {name: output for name, (_, output) in seen.items()}
    expected |= zip(("attn.q", "attn.k", "attn.v"), expected.pop("qkv").chunk(3, 1), strict=True)
    expected["attn.mix"], expected["attn.residual"] = seen["attn.out"][0], seen["mlp.norm"][0]
    expected["mlp.residual"] = theirs.hidden_states[8][0]
    for step, values in expected.items():  # a few channels of the stream reach 3,000
        assert_close(read(PROMPT, step, layer=7), values, atol=1e-3, rtol=1e-5)


def test_the_full_context_whose_blocks_are_replayed(read, reference_gpt2):
    theirs = run(reference_gpt2, LONG, logits_to_keep=16)
    assert_near(read(LONG, "embed.sum"), theirs.hidden_states[0][0])
    for layer, head in [(0, 1), (4, 11), (11, 8)]:
        weights = read(LONG, "attn.weights", layer=layer, head=head)
        assert_near(weights, theirs.attentions[layer][0, head])
    assert_near(read(LONG, "logits", rows=[1008, 1024]), theirs.logits[0])
    assert_near(read(LONG, "logits", rows=[1023, 1024]), theirs.logits[0, -1:])


def test_switching_a_head_off(read, gpt2, reference_gpt2):
    def silence(_, inputs):
        return inputs[0].index_fill(2, torch.arange(6 * 64, 7 * 64), 0)

    with reference_gpt2.transformer.h[9].attn.c_proj.register_forward_pre_hook(silence):
        expected = run(reference_gpt2, gpt2.encode(PROMPT)).logits[0]
    edit = {"op": "zero", "step": "attn.mix", "layer": 9, "head": 6}
    assert_near(read(PROMPT, "logits", edits=[edit]), expected)
    assert (read(PROMPT, "logits") - expected).abs().max() > 0.1

"""Every kind of edit, against the same surgery on `transformers`' GPT-2."""

import contextlib

import pytest
import torch
from torch.testing import assert_close

from gptwalk.model.tracing.edits import Edit
from gptwalk.model.tracing.tracer import Tracer
from tests.support.surgery import head_columns, hooked, input_of, logits_of, replacing

PROMPT = "When Mary and John went to the store, John gave a drink to"
OTHER = "When Mary and John went to the store, Mary gave a drink to"


@pytest.fixture(scope="module")
def check(gpt2, reference_gpt2):
    tracers, ids = [Tracer(gpt2), Tracer(gpt2, whole_below=0)], gpt2.encode(PROMPT)
    plain = tracers[0].trace(ids).tensor("logits")  # so that the first resumes, and the second not

    def compare(edit, *surgery, **options):
        with contextlib.ExitStack() as stack:
            for each in surgery:
                stack.enter_context(each)
            expected = logits_of(reference_gpt2, ids, **options)
        assert not torch.allclose(expected, plain, atol=1e-2)
        for tracer in tracers:
            assert_close(tracer.trace(ids, [edit]).tensor("logits"), expected, atol=1e-3, rtol=0)

    return compare


@pytest.fixture
def blocks(reference_gpt2):
    return reference_gpt2.transformer.h


def test_a_head_off(check, blocks):
    cut = hooked(blocks[9].attn.c_proj, before=replacing(head_columns(6), 0.0))
    check(Edit("zero", "attn.mix", 9, 6), cut)


def test_an_mlp_off(check, blocks):
    check(Edit("zero", "mlp.out", 3), hooked(blocks[3].mlp, after=lambda _, out: out * 0))


def test_no_positions(check, reference_gpt2):
    cut = hooked(reference_gpt2.transformer.wpe, after=lambda _, out: out * 0)
    check(Edit("zero", "embed.position"), cut)


def test_a_block_off(check, blocks):
    check(Edit("skip_block", "mlp.residual", 5), hooked(blocks[5], after=lambda x, _: x))


def test_no_norm(check, blocks):
    check(Edit("skip", "mlp.norm", 1), hooked(blocks[1].ln_2, after=lambda x, _: x))


def test_no_residual(check, blocks):
    seen = []
    watch = hooked(blocks[7].mlp, after=lambda _, out: seen.append(out))
    cut = hooked(blocks[7], after=lambda *_: seen[0])
    check(Edit("drop_residual", "mlp.residual", 7), watch, cut)


def test_no_scaling(check, blocks):
    louder = torch.tensor([8.0] * 768 + [1.0] * 1536)  # the queries, by √64
    cut = hooked(blocks[6].attn.c_attn, after=lambda _, out: out * louder)
    check(Edit("unscale", "attn.scores", 6), cut)


def test_no_causal_mask(check):
    check(Edit("skip", "attn.masked"), attention_mask=torch.zeros(1, 1, 14, 14))


def test_a_score_set_to_minus_infinity(check, blocks):
    def hide(_, given, named):
        mask = torch.full((1, 12, 14, 14), -torch.inf).triu(1)
        mask[0, 9, 13, 1] = -torch.inf
        return given, named | {"attention_mask": mask}

    cut = blocks[9].attn.register_forward_pre_hook(hide, with_kwargs=True)
    check(Edit("set", "attn.scores", 9, 9, row=13, col=1, value=-torch.inf), cut)


def test_a_patched_head(check, blocks, gpt2, reference_gpt2):
    module = blocks[8].attn.c_proj
    other = input_of(reference_gpt2, module, gpt2.encode(OTHER))
    patch = hooked(module, before=replacing(head_columns(10), other))
    check(Edit("patch", "attn.mix", 8, 10, source=OTHER), patch)


def test_a_patched_position(check, blocks, gpt2, reference_gpt2):
    other = input_of(reference_gpt2, blocks[4], gpt2.encode(OTHER))
    patch = hooked(blocks[4], before=replacing((0, 9), other))
    check(Edit("patch", "mlp.residual", 3, row=9, source=OTHER), patch)

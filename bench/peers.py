"""Other programs that run GPT-2, each with as many threads as torch has."""

import json
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Self

import ctranslate2
import gguf
import numpy as np
import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoTokenizer

from bench.figures import seconds

GPT2 = "openai-community/gpt2"
Prompts = Sequence[list[int]]


@dataclass(frozen=True)
class Fidelity:
    kl: float  # mean, from float32
    agreement: float  # the share of positions with the same likeliest token

    @classmethod
    def of(cls, logits: Tensor, exact: Tensor) -> Self:
        """Both are (positions, V)."""
        ours, theirs = logits.log_softmax(1), exact.log_softmax(1)
        kl = (theirs.exp() * (theirs - ours)).sum(1).mean()
        return cls(abs(float(kl)), float((ours.argmax(1) == theirs.argmax(1)).float().mean()))


class Transformers:
    def __init__(self, repository: str = GPT2) -> None:
        self.name = f"transformers {version('transformers')}"
        model = AutoModelForCausalLM.from_pretrained(repository, dtype=torch.float32)
        self.model = model.eval().requires_grad_(False)
        self.tokenizer = AutoTokenizer.from_pretrained(repository)
        self.texts: list[str] = []  # the last that it wrote

    def time(self, prompts: Prompts, count: int, **sampling: float | bool) -> float:
        ids, written = torch.tensor(prompts), []
        settings = {"max_new_tokens": count, "eos_token_id": None, "pad_token_id": 0, **sampling}
        mask = torch.ones_like(ids)
        with torch.inference_mode():
            took = seconds(
                lambda: written.extend(self.model.generate(ids, attention_mask=mask, **settings))
            )
        assert all(len(row) == ids.shape[1] + count for row in written)
        self.texts = [self.tokenizer.decode(row[-count:]) for row in written]
        return took

    def logits(self, windows: Prompts) -> Tensor:
        return self.model(torch.tensor(windows)).logits.flatten(0, 1)


class CTranslate2:
    def __init__(self, source: Transformers, folder: Path, precision: str) -> None:
        self.name = f"CTranslate2 {version('ctranslate2')}, {precision}"
        converted = folder / "ctranslate2"
        if not converted.exists():
            ctranslate2.converters.TransformersConverter(GPT2).convert(str(converted))
        self._spell = source.tokenizer.convert_ids_to_tokens
        # Loaded anew for each use: beside another's idle threads, OpenMP would slow it down.
        self._load = partial(
            ctranslate2.Generator,
            str(converted),
            compute_type=precision,
            intra_threads=torch.get_num_threads(),
        )

    def time(self, prompts: Prompts, count: int, temperature: float = 0, **penalty: float) -> float:
        tokens, results = [self._spell(ids) for ids in prompts], []
        generate = partial(
            self._load().generate_batch, tokens, include_prompt_in_result=False, **penalty
        )
        if temperature:
            generate = partial(generate, sampling_temperature=temperature, sampling_topk=0)
        generate(max_length=2)  # warms it up. It keeps nothing between calls
        took = seconds(lambda: results.extend(generate(max_length=count, min_length=count)))
        assert all(len(each.sequences_ids[0]) == count for each in results)
        return took

    def logits(self, windows: Prompts) -> Tensor:
        return torch.from_numpy(np.array(self._load().forward_batch(windows))).flatten(0, 1)


class LlamaCpp:
    """Its own tools do the measuring. They time the model alone: no sampling, and no loading."""

    name = "llama.cpp, Q8_0"
    TOOLS = ("llama-batched-bench", "llama-perplexity", "llama-quantize")

    @classmethod
    def is_installed(cls) -> bool:
        return all(map(shutil.which, cls.TOOLS))

    def __init__(self, source: Transformers, folder: Path) -> None:
        self._folder, self._exact, self._rough = folder, folder / "f32.gguf", folder / "q8.gguf"
        _write_gguf(source, self._exact)
        _call("llama-quantize", self._exact, self._rough, "Q8_0")

    def time(self, prompts: Prompts, count: int) -> float:
        sizes = ["-npp", len(prompts[0]), "-ntg", count, "-npl", len(prompts), "-c", 2048]
        output = self._run("llama-batched-bench", self._rough, *sizes, "--output-format", "jsonl")
        return float(json.loads(re.search(r'^\{"n_kv_max.*\}', output, re.MULTILINE)[0])["t"])

    def fidelity(self, text: str, windows: Prompts) -> Fidelity:
        """It scores the second half of each window, against its own float32."""
        (self._folder / "text").write_text(text, encoding="utf-8")
        flags = ["-c", len(windows[0]), "-b", len(windows[0]), "--chunks", len(windows)]
        flags += ["--kl-divergence-base", self._folder / "logits"]
        self._run("llama-perplexity", self._exact, *flags, "-f", self._folder / "text")
        output = self._run("llama-perplexity", self._rough, *flags, "--kl-divergence")
        kl, same = (re.search(rf"{k}: +(\S+)", output)[1] for k in ("Mean +KLD", "Same top p"))
        return Fidelity(float(kl), float(same) / 100)

    def _run(self, tool: str, model: Path, *arguments: object) -> str:
        return _call(tool, "-m", model, "-t", torch.get_num_threads(), *arguments)


def _call(*command: object) -> str:
    result = subprocess.run(list(map(str, command)), capture_output=True, errors="replace")
    assert result.returncode == 0, result.stderr[-2000:]
    return result.stdout + result.stderr


def _write_gguf(source: Transformers, path: Path) -> None:
    config, writer = source.model.config, gguf.GGUFWriter(path, "gpt2")
    writer.add_block_count(config.n_layer)
    writer.add_context_length(config.n_positions)
    writer.add_embedding_length(config.n_embd)
    writer.add_feed_forward_length(4 * config.n_embd)
    writer.add_head_count(config.n_head)
    writer.add_layer_norm_eps(config.layer_norm_epsilon)
    merges = json.loads(source.tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(source.tokenizer.convert_ids_to_tokens(list(range(config.vocab_size))))
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_bos_token_id(config.bos_token_id)
    writer.add_eos_token_id(config.eos_token_id)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GPT2, config.n_layer)
    for name, weight in source.model.transformer.named_parameters():
        stored = weight.T if name.startswith("h.") and weight.ndim == 2 else weight
        theirs = names.get_name(name, try_suffixes=(".weight", ".bias"))
        writer.add_tensor(theirs, stored.contiguous().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()

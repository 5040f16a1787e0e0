"""Any other causal model that `transformers` has code for. A repository's own code never runs."""

import inspect
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import torch
from cachetools import LRUCache
from torch import Tensor

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.base.errors import CheckpointError, UserError
from gptwalk.model.formats import files, hf_layout, tokenizer_files
from gptwalk.model.formats.hf_config import CONFIG, Ends, read_config
from gptwalk.model.formats.layout import MANIFEST
from gptwalk.model.recording.foreign import Foreign
from gptwalk.model.recording.pacing import Paced
from gptwalk.model.text.borrowed import Codec, borrowed
from gptwalk.model.text.subwords import SubwordTokenizer
from gptwalk.model.text.templates import ChatTemplate
from gptwalk.model.text.tokenizer import Tokenizer

_TEXTS_IN_PROGRESS = 8  # whose KV caches are kept
_SAFE = {"trust_remote_code": False, "local_files_only": True}
# While it loads, `transformers` patches its own classes for every thread, and weights go untied.
_ONE_AT_A_TIME = threading.Lock()


class _Network(Foreign):
    """It writes with the model's own KV cache."""

    def __init__(self, module: Any, context: int | None) -> None:
        super().__init__(module, context=context)
        self._pasts: LRUCache[tuple[int, ...], Any] = LRUCache(_TEXTS_IN_PROGRESS)

    def last_logits(
        self, known: Sequence[int], new: Sequence[int], wanted: int, pause: Callable[[], None]
    ) -> Tensor:
        if not wanted:
            return super().last_logits(known, new, wanted, pause)
        past = self._pasts.pop(tuple(known), None)
        ids = torch.tensor([[*known, *new] if past is None else new], device=self.runner.device)
        options = {"cache": past, "use_cache": True, "logits_to_keep": wanted}
        taken = inspect.signature(self.module.forward).parameters
        with self.runner.guarded(None), Paced(pause).running():
            reply = self.module(ids, **{name: options[name] for name in options if name in taken})
        self._pasts[*known, *new] = reply.get("cache") if "cache" in taken else None
        logits: Tensor = reply.logits[0, -wanted:, : self.config.vocab_size]
        return logits


def is_needed(folder: Path) -> bool:
    """Whether it holds a Hugging Face model that none of our listings computes."""
    try:
        if (folder / CONFIG).exists() and not (folder / MANIFEST).exists():
            read_config(folder / CONFIG)
    except UserError as error:
        return error.code == "unsupported_model"
    return False


def their_config(folder: Path) -> Any:
    """Refuses what `transformers` could not run either."""
    from transformers import AutoConfig
    from transformers.models.auto import modeling_auto

    named = files.read_json(folder / CONFIG, _Named)
    kind = named.model_type
    causal = modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.get(kind)
    is_masked = kind in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES and not named.is_decoder
    problem = ""
    if not causal:
        problem = f"model_type={kind!r:.80}, for which `transformers` has no causal model"
    elif is_masked:
        problem = f"model_type={kind!r}, which reads in both directions and predicts no next token"
    elif others := [
        name for name in named.architectures or () if "Classif" in name or "Question" in name
    ]:
        problem = f"architectures={others[0]!r:.80}, which predicts no next token"
    elif named.quantization_config:
        problem = "a quantization_config. Use the model before quantising"
    if problem:
        advice = " gptwalk never runs a repository's own code." * bool(named.auto_map)
        raise UserError(f"This model has {problem}.{advice}", code="unsupported_model")
    return _attempt(folder, lambda: AutoConfig.from_pretrained(folder, **_SAFE))


def read(folder: Path, device: torch.device) -> LanguageModel:
    from transformers import AutoModelForCausalLM
    from transformers.utils import logging

    config = their_config(folder)
    logging.disable_progress_bar()
    # Its eager code spells attention out. Naming it also keeps a config from choosing a kernel.
    spelled_out = {"attn_implementation": "eager", "experts_implementation": "eager"}
    load: Callable[..., tuple[Any, Any]] = cast(Any, AutoModelForCausalLM).from_pretrained
    module, report = _attempt(
        folder,
        lambda: load(folder, dtype=torch.float32, output_loading_info=True, **spelled_out, **_SAFE),
    )
    if missing := sorted(report["missing_keys"]):
        raise CheckpointError(f"The weights of {folder.name} lack {missing[0]!r:.120}.")
    text = config.get_text_config()
    module.config.use_cache = module.config.get_text_config().use_cache = False
    network = _Network(module.to(device), getattr(text, "max_position_embeddings", None))
    ends = Ends.model_validate(module.generation_config.to_dict())
    tokenizer, template = _tokenizer(folder, network.config.vocab_size, ends)
    return LanguageModel(network, tokenizer, chat_template=template)


class _Named(Ends):
    model_type: str
    architectures: list[str] | None = None
    is_decoder: bool = False
    quantization_config: Any = None
    auto_map: Any = None


def _attempt[T](folder: Path, work: Callable[[], T]) -> T:
    try:
        with _ONE_AT_A_TIME:
            return work()
    except Exception as error:  # it can raise anything
        cause = str(error).replace(str(folder), folder.name).strip().partition("\n")[0]
        raise CheckpointError(f"`transformers` cannot read {folder.name}: {cause:.300}") from None


def _tokenizer(folder: Path, size: int, ends: Ends) -> tuple[Tokenizer, ChatTemplate | None]:
    if not hf_layout.has_tokenizer(folder):
        return borrowed(None, size), None
    theirs = tokenizer_files.from_transformers(folder)
    end_ids = [each for each in (*ends.end_ids, theirs.eos_token_id) if each in range(size)]
    starts = (theirs.bos_token_id, ends.bos_token_id, *end_ids, 0)
    start = next(each for each in starts if each is not None and each < size)
    with suppress(UserError, AttributeError):  # it is not made of bytes
        definition = tokenizer_files.grown(theirs.backend_tokenizer.to_str(), size)
        subwords = SubwordTokenizer(definition, start, end_ids)
        subwords.size = size  # a tokenizer may list a few tokens that the table lacks
        if len(theirs) - size < len(subwords.added_ids) + 1:
            return subwords, ChatTemplate.of(theirs)
    tokenizer = borrowed(Codec(theirs.encode, theirs.decode), size)
    tokenizer.start_id, tokenizer.end_ids = start, end_ids
    return tokenizer, ChatTemplate.of(theirs)

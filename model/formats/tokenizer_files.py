"""Subword tokenizers from their files. `transformers` is imported only for those that need it."""

import tempfile
from pathlib import Path
from typing import Any

import tokenizers
from pydantic import JsonValue, RootModel

from gptwalk.model.base.errors import CheckpointError
from gptwalk.model.formats import files, hf_layout
from gptwalk.model.formats.hf_config import Ends
from gptwalk.model.formats.hints import Hub
from gptwalk.model.formats.weights import NANOGPT_ROWS, fits_with_padding
from gptwalk.model.text.subwords import SubwordTokenizer
from gptwalk.model.text.templates import ChatTemplate

GPT2_TOKENS = 50257
_END_OF_TEXT = "<|endoftext|>"
_PADDED_TO = 8  # a table with spare rows and another size has tokens that were added


def gpt2_tokenizer(hub: Hub, rows: int) -> SubwordTokenizer:
    """For a table with `rows`. Those past GPT-2's were added, unless they are nanoGPT's padding."""
    definition, end = files.read_text(hub.gpt2_tokenizer_file()), GPT2_TOKENS - 1
    return SubwordTokenizer(grown(definition, 0 if rows == NANOGPT_ROWS else rows), end, [end])


def read_tokenizer_json(path: Path) -> SubwordTokenizer:
    """One that comes with no config, so its own special tokens tell where a text ends."""
    definition = files.read_text(path)
    plain = SubwordTokenizer(definition, 0, [])
    marks = {plain.decode([token]): token for token in plain.special_ids}
    ends = [marks[each] for each in (_END_OF_TEXT, "</s>", "<eos>", "[EOS]") if each in marks]
    newline = plain.encode("\n")[-1:]
    return SubwordTokenizer(definition, marks.get("<s>", [*ends, *newline, 0][0]), ends)


def read_sentencepiece(path: Path) -> SubwordTokenizer:
    """As llama2.c uses one: a start token opens each text, and so ends the one before."""
    from sentencepiece import sentencepiece_model_pb2
    from transformers import LlamaTokenizer

    with files.reading(path):
        data = path.read_bytes()
    try:
        settings = sentencepiece_model_pb2.ModelProto.FromString(data)  # type: ignore[attr-defined]
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, hf_layout.SENTENCEPIECE).write_bytes(data)
            converted = LlamaTokenizer.from_pretrained(folder, add_bos_token=True)
    except Exception:  # the libraries share no base class
        raise files.damaged(path, "it is not a SentencePiece model") from None
    trained, spaces = settings.trainer_spec, settings.normalizer_spec
    if trained.model_type != trained.BPE or not trained.byte_fallback:
        raise CheckpointError(f"{path.name} is not BPE with byte fallback, as Llama's must be.")
    # The conversion leaves out how SentencePiece tidies a text before cutting it.
    inner, rules = converted.backend_tokenizer, tokenizers.normalizers
    steps: list[tokenizers.normalizers.Normalizer] = []
    if spaces.precompiled_charsmap:
        steps.append(rules.Precompiled(spaces.precompiled_charsmap))
    if spaces.remove_extra_whitespaces:
        steps.append(rules.Replace(tokenizers.Regex(r"\A +| +\z|(?<= ) +"), ""))
    inner.normalizer = rules.Sequence(steps + [rules.Prepend(" ")] * spaces.add_dummy_prefix)
    inner.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace(prepend_scheme="never", split=False)
    return SubwordTokenizer(inner.to_str(), trained.bos_id, [trained.eos_id, trained.bos_id])


def read_folder(
    folder: Path, rows: int, ends: Ends, hub: Hub
) -> tuple[SubwordTokenizer, ChatTemplate | None]:
    """Of a Hugging Face model whose token table has `rows`."""
    template = None
    if _is_plain(folder):
        definition = files.read_text(folder / hf_layout.TOKENIZER)
    elif hf_layout.has_tokenizer(folder):
        theirs = from_transformers(folder)
        definition, template = theirs.backend_tokenizer.to_str(), ChatTemplate.of(theirs)
    elif fits_with_padding(GPT2_TOKENS, rows):  # a fine-tune, saved without GPT-2's tokenizer
        definition = grown(files.read_text(hub.gpt2_tokenizer_file()), rows)
    else:
        raise CheckpointError(
            f"The model {folder.name} has no {hf_layout.TOKENIZER}, nor {hf_layout.VOCABULARY} "
            f"and {hf_layout.MERGES}. Save its tokenizer beside it with `save_pretrained`."
        )
    end_ids = ends.end_ids
    if (generation := folder / hf_layout.GENERATION).exists():
        end_ids = [*end_ids, *files.read_json(generation, Ends).end_ids]
    # A model trained from scratch often keeps GPT-2's ids in its config, past its own table.
    starts = end_ids if ends.bos_token_id is None else [ends.bos_token_id, *end_ids]
    start_id = next((token for token in starts if 0 <= token < rows), 0)
    tokenizer = SubwordTokenizer(definition, start_id, end_ids)
    _check_size(tokenizer, rows, folder)
    if tokenizer.size < rows and rows % _PADDED_TO:
        tokenizer = SubwordTokenizer(grown(definition, rows), start_id, end_ids)
    return tokenizer, template


def _is_plain(folder: Path) -> bool:
    """Whether tokenizer.json says all, with no other file to change it. So it is with GPT-2."""
    settings = folder / hf_layout.TOKENIZER_CONFIG
    named = (
        files.read_json(settings, RootModel[dict[str, JsonValue]]).root if settings.exists() else {}
    )
    others = [name for name in hf_layout.TOKENIZER_EXTRAS if (folder / name).exists()]
    plain = named.keys() <= {"model_max_length"} and set(others) <= {settings.name}
    return plain and (folder / hf_layout.TOKENIZER).exists()


def from_transformers(folder: Path) -> Any:
    from transformers import AutoTokenizer

    merges = folder / hf_layout.MERGES
    if merges.exists() and not (folder / hf_layout.TOKENIZER).exists():
        lines = files.read_text(merges).split("\n")
        if all(line[:8] in ("", "#version") for line in lines):
            raise files.damaged(merges, "it lists no merges")
    try:
        return AutoTokenizer.from_pretrained(folder, trust_remote_code=False, local_files_only=True)
    except Exception as error:  # it can raise anything
        cause = str(error).replace(str(folder), folder.name).strip().partition("\n")[0]
        raise CheckpointError(
            f"Cannot read the tokenizer of the model {folder.name}: {cause:.200}. "
            "Save it again with `save_pretrained`."
        ) from None


def _check_size(tokenizer: SubwordTokenizer, rows: int, folder: Path) -> None:
    if fits_with_padding(tokenizer.size, rows):
        return
    sizes = (
        f"The tokenizer of {folder.name} has {tokenizer.size:,} tokens, "
        f"but its table has {rows:,} rows"
    )
    past = range(rows, tokenizer.size)
    if past and set(past) <= set(tokenizer.added_ids):
        listed = ", ".join(tokenizer.decode([token])[:40] for token in past[:8])
        raise CheckpointError(
            f"{sizes}: {listed} {'were' if past[1:] else 'was'} added without calling "
            "`model.resize_token_embeddings(len(tokenizer))`. Call that and save the model again, "
            "or save the tokenizer as it was before."
        )
    raise CheckpointError(f"{sizes}. Save the tokenizer that it was trained with beside it.")


def grown(definition: str, size: int) -> str:
    """With a token such as <|50257|> for each trained row whose own name was not saved."""
    inner = tokenizers.Tokenizer.from_str(definition)
    if not (missing := range(inner.get_vocab_size(), size)):
        return definition
    inner.add_special_tokens([f"<|{token}|>" for token in missing])
    longer: str = inner.to_str()
    return longer

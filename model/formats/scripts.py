"""What people's training scripts save: nanoGPT's, llama2.c's, a course's, or their own."""

from pydantic import BaseModel, PositiveInt

from gptwalk.model.assembly.language_model import LanguageModel
from gptwalk.model.assembly.networks import assemble
from gptwalk.model.base.errors import CheckpointError, UserError
from gptwalk.model.formats import files, llama2c
from gptwalk.model.formats.anatomy import Anatomy, dissect
from gptwalk.model.formats.contents import Contents
from gptwalk.model.formats.hints import CHOICES, Hints, Hub
from gptwalk.model.formats.inferring import Inference
from gptwalk.model.formats.variants import Variants
from gptwalk.model.formats.weights import check_numbers, matrix_shape
from gptwalk.model.parts.config import BigramConfig, Layers

_BIGRAM_CONTEXT = 256  # any would do, since it reads one token


class _NanoGPTArguments(BaseModel, extra="allow"):
    n_layer: Layers
    n_head: PositiveInt
    n_embd: PositiveInt
    block_size: PositiveInt
    # The weights tell these, and the oldest files lack some.
    vocab_size: object = None
    bias: object = None
    dropout: object = None


def read(contents: Contents, hints: Hints, hub: Hub) -> LanguageModel:
    check_numbers(contents.weights)
    arguments = contents.fact("model_args")
    if len(contents.weights) == 1:
        hints.refuse(*CHOICES)
        [(name, table)] = contents.weights.items()
        size, _ = matrix_shape(contents.weights, name)
        config = BigramConfig(vocab_size=size, context=_BIGRAM_CONTEXT)
        network = assemble(config, {"next_table.weight": table})
        return Inference(contents, network, hints, hub).model("An imported bigram")
    if isinstance(arguments, dict) and "dim" in arguments:
        hints.refuse(*CHOICES)
        network = llama2c.network(contents, _arguments(contents, llama2c.Arguments, "llama2.c"))
        return Inference(contents, network, hints, hub).model("Trained by llama2.c")
    anatomy = dissect(contents.weights)
    if arguments is not None:
        _check_sizes(anatomy, _arguments(contents, _NanoGPTArguments, "nanoGPT"))
    variants = Variants(anatomy, contents, hints)
    story = "Trained by nanoGPT" if arguments else f"Laid out as in {variants.program.name}"
    return Inference(contents, variants, hints, hub).model(story)


def _arguments[Schema: BaseModel](contents: Contents, schema: type[Schema], program: str) -> Schema:
    with files.checking(contents.path):
        arguments = schema.model_validate(contents.fact("model_args"))
    for setting, value in (arguments.model_extra or {}).items():
        raise UserError(
            f"{contents.path.name} has {setting:.80}={value!r:.80} in its model_args, which "
            f"{program} does not. Its model was changed, and gptwalk runs only the original.",
            code="unsupported_model",
        )
    return arguments


def _check_sizes(anatomy: Anatomy, sizes: _NanoGPTArguments) -> None:
    context, width = anatomy.positions.weight.shape
    for name, found in {
        "n_layer": len(anatomy.blocks),
        "block_size": context,
        "n_embd": width,
    }.items():
        if (said := getattr(sizes, name)) != found:
            raise CheckpointError(f"model_args has {name}={said}, but the weights have {found}.")

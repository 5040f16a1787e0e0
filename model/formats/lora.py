"""A peft LoRA adapter, merged into the weights of its base model."""

import re
from pathlib import Path

from pydantic import BaseModel, PositiveFloat

from gptwalk.model.base.errors import CheckpointError, UserError
from gptwalk.model.formats import files, pickles
from gptwalk.model.formats.hf_config import CONFIG
from gptwalk.model.formats.hints import Hints, Hub
from gptwalk.model.formats.weights import Weights

ADAPTER_CONFIG = "adapter_config.json"
MERGE = "Merge it with peft's `merge_and_unload()`, save that with its tokenizer, and import it."
_FILES = ("adapter_model.safetensors", "adapter_model.bin")
_PREFIX = re.compile(r"^base_model\.model\.|\.base_layer(?=\.)")
_A, _B = ".lora_A.weight", ".lora_B.weight"
# These say what was trained, or how. Any other setting that is switched on changes the arithmetic.
_HARMLESS = {
    "r", "rank_pattern", "bias", "lora_dropout", "fan_in_fan_out", "target_modules", "revision",
    "exclude_modules", "modules_to_save", "layers_pattern", "layers_to_transform", "task_type",
    "inference_mode", "auto_mapping", "peft_version", "megatron_core", "qalora_group_size",
}  # fmt: skip


class _Settings(BaseModel, extra="allow"):
    peft_type: str
    base_model_name_or_path: str | None = None
    lora_alpha: PositiveFloat = 8
    use_rslora: bool = False
    init_lora_weights: bool | str = True


class Adapter:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._settings = settings = files.read_json(folder / ADAPTER_CONFIG, _Settings)
        odd = {k: v for k, v in (settings.model_extra or {}).items() if v and k not in _HARMLESS}
        if settings.peft_type != "LORA":
            odd = {"peft_type": settings.peft_type}
        elif settings.init_lora_weights not in (True, False, "gaussian"):  # others change the base
            odd = {"init_lora_weights": settings.init_lora_weights}
        for name, value in odd.items():
            message = (
                f"This adapter has {name:.80}={value!r:.80}, and gptwalk merges only plain LoRA."
            )
            raise UserError(f"{message} {MERGE}", code="unsupported_model")

    def base(self, hints: Hints, hub: Hub) -> Path:
        """The folder of the model that it was trained on."""
        name = self._settings.base_model_name_or_path or ""
        roots = [self.folder, self.folder.parent, Path.cwd()] if hints.look_around and name else []
        for place in [self.folder, *(root / name for root in roots)]:
            if (place / CONFIG).is_file():
                return place
        try:
            return hub.base_model(name)
        except UserError as error:
            raise CheckpointError(
                f"This is a LoRA adapter, and its base model {name!r:.120} is not here. {error} "
                f"Put the base's files beside the adapter's. Or: {MERGE}"
            ) from None

    def read(self) -> tuple[Weights, Weights]:
        """By the base's names: B·A, scaled, with a row for each output; and tensors saved whole."""
        path = next(filter(Path.exists, map(self.folder.joinpath, _FILES)), self.folder / _FILES[0])
        saved = pickles.state_dict(pickles.read_checkpoint(path), path)
        whole, changes = {_PREFIX.sub("", name): each for name, each in saved.items()}, {}
        for module in [name.removesuffix(_A) for name in whole if name.endswith(_A)]:
            a, b = whole.pop(module + _A), whole.pop(module + _B, None)
            if b is None or a.ndim != 2 or b.shape[1:] != a.shape[:1] or not len(a):
                raise files.damaged(
                    path, f"lora_A and lora_B of {module:.80} do not fit each other"
                )
            scale = self._settings.lora_alpha / len(a) ** (0.5 if self._settings.use_rslora else 1)
            changes[f"{module}.weight"] = b.float() @ a.float() * scale
        if odd := next((name for name in whole if "lora_" in name), None):
            message = f"This adapter has {odd!r:.120}, and gptwalk merges only linear layers."
            raise UserError(f"{message} {MERGE}", code="unsupported_model")
        return changes, whole

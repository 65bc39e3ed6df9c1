"""Loading a local model straight onto its device, or saying why it does not fit."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from crs_assets.catalog.hub import loading
from crs_assets.core.hardware import free_gpu_memory, free_memory, unless_the_gpu_is_full
from crs_assets.core.settings.fields import Weights
from crs_assets.errors import CrsError, InputError
from crs_assets.llm.chat_template import ChatTemplate
from crs_assets.llm.local.adapters import with_merged_adapter

ALL_GPUS = "auto"
_SMALLER = "a smaller model, or `backend: vllm` with `quantization`"


def loaded_model(
    weights: Weights, revision: str | None, dtype: str, device: str | None, adapter: Weights | None
) -> Any:
    device = device_named(device)
    with loading(weights):
        from transformers import AutoModelForCausalLM

        _require_room(weights, revision, dtype, device)
        with _quantization_explained(weights, revision):
            model = AutoModelForCausalLM.from_pretrained(
                weights.location, revision=revision, dtype=dtype, device_map=device
            )
    if adapter:
        model = with_merged_adapter(model, adapter, ChatTemplate(weights, revision, {}, adapter))
    return model.eval()


def device_named(chosen: str | None) -> str:
    """Check a device's name. Without one, take an NVIDIA GPU, or else Apple's, or else the CPU."""
    import torch

    if chosen is None:
        return "cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu"
    try:
        torch.empty(0, device="cuda" if chosen == ALL_GPUS else chosen)
    except (AssertionError, ImportError, RuntimeError):
        raise InputError(f"There is no device '{chosen}' here. Try `device: cpu`.") from None
    return chosen


def count_weights(weights: Weights, revision: str | None) -> int:
    """Count a model's weights from its configuration, before they are downloaded."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    config = AutoConfig.from_pretrained(weights.location, revision=revision)
    if getattr(config, "quantization_config", None):
        return 0  # Its size depends on a format that only its loader knows.
    with torch.device("meta"):
        return int(AutoModelForCausalLM.from_config(config).num_parameters())


def with_memory_explained(answer: Callable[[], None], weights: Weights) -> None:
    """Call `answer`. If it fails, give back the GPU's memory that its work has taken."""
    message = (
        f"'{weights.name}' ran out of memory on the GPU. Its answers so far are kept. Use a "
        f"lower `batch_size`, `dtype: bfloat16`, {_SMALLER}."
    )
    try:
        unless_the_gpu_is_full(answer, CrsError(message))
    except CrsError:
        free_gpu_memory()
        raise


@contextmanager
def _quantization_explained(weights: Weights, revision: str | None) -> Iterator[None]:
    """Explain why a quantised checkpoint cannot be loaded: it needs a package, or a GPU."""
    from transformers import AutoConfig

    try:
        yield
    except (ImportError, RuntimeError) as error:
        config = AutoConfig.from_pretrained(weights.location, revision=revision)
        quantization = getattr(config, "quantization_config", None)
        if not quantization or "out of memory" in str(error):
            raise
        method = quantization.get("quant_method", "bitsandbytes")
        raise InputError(
            f"'{weights.name}' is quantised by {method}, which transformers cannot load here: "
            f"{' '.join(str(error).split()).rstrip('.')}. Or write `backend: vllm`, or use a GGUF "
            "file of the model with `backend: llamacpp`."
        ) from None


def _require_room(weights: Weights, revision: str | None, dtype: str, device: str) -> None:
    import torch

    needed = count_weights(weights, revision) * getattr(torch, dtype).itemsize
    if device == ALL_GPUS:
        free = sum(torch.cuda.mem_get_info(n)[0] for n in range(torch.cuda.device_count()))
    else:
        free = torch.cuda.mem_get_info(device)[0] if device.startswith("cuda") else free_memory()
    if needed > free:
        half = "`dtype: bfloat16`, which halves that, " if dtype == "float32" else ""
        has_more = device != ALL_GPUS and torch.cuda.device_count() > 1
        spread = f"`device: {ALL_GPUS}` for all the GPUs, " if has_more else ""
        raise InputError(
            f"'{weights.name}' needs {needed / 1e9:,.1f} GB in {dtype}, and {device} has "
            f"{free / 1e9:,.1f} GB free. Use {half}{spread}{_SMALLER}."
        )

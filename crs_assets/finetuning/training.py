"""Loads a base model and trains its adapter, supervised or by GRPO, resuming if it can."""

import io
import json
import shutil
import time
from contextlib import redirect_stdout, suppress
from importlib.util import find_spec
from math import isfinite
from pathlib import Path
from typing import Any

import polars as pl
from filelock import FileLock

from crs_assets.catalog.hub import loading
from crs_assets.core.hardware import free_gpu_memory, require_memory, with_gpu_memory_explained
from crs_assets.core.progress import Progress
from crs_assets.core.settings.fields import plain
from crs_assets.core.storage.files import hash_of
from crs_assets.core.storage.formats import Encoded
from crs_assets.core.storage.measurements import Measurements
from crs_assets.errors import CrsError, InputError
from crs_assets.finetuning.files import CONFIG, LOSSES, WEIGHTS, with_card
from crs_assets.finetuning.reinforcement import Judge, grpo_trainer, rewards_in
from crs_assets.finetuning.study import TrainedAdapter
from crs_assets.llm.chat_template import ChatTemplate
from crs_assets.llm.local.loading import count_weights


def train_adapter(
    spec: TrainedAdapter,
    examples: pl.DataFrame,
    checkpoints: Path,
    progress: Progress,
    start: Encoded | None = None,
    judge: Judge | None = None,
    inputs_hash: str = "",
    measured: Measurements | None = None,
) -> Encoded:
    """Train an adapter from fresh weights or from `start`, by GRPO if there is a `judge`.

    Training resumes from a checkpoint only if `inputs_hash` is the same, so that hash must cover
    `start` and `judge`.
    """
    if examples.filter(use="train").is_empty():
        raise InputError(
            f"None of the {examples.height} examples is left to train on. Raise `max_length`, or "
            "use a smaller pool."
        )
    precision = precision_for(spec)
    folder = checkpoints / hash_of([plain(spec), precision, examples.to_dicts(), inputs_hash])[:16]

    def train() -> Encoded:
        """Train in a function of its own, so that nothing refers to the model once it returns."""
        model, shared = _model(spec, precision, start), _arguments(spec, precision, folder)
        if judge:
            trainer = grpo_trainer(model, spec, examples, shared, judge)
        else:
            trainer = supervised_trainer(model, spec, examples, shared)
        trainer.add_callback(_reporting_to(progress))
        is_resumed, started = any(folder.glob("checkpoint-*")), time.perf_counter()
        files = _trained_files(trainer, folder)
        if measured is not None and not is_resumed:
            measured["training_seconds"] = time.perf_counter() - started
        return files

    with FileLock(folder.with_suffix(".lock")), redirect_stdout(io.StringIO()):
        try:
            name = f"an adapter of '{spec.base.name}'"
            files = with_gpu_memory_explained(train, name, _cure_for_gpu_memory(precision))
        finally:
            free_gpu_memory()
        shutil.rmtree(folder)
    files[CONFIG] = _portable(files[CONFIG], spec)
    return with_card(files, spec, examples, precision)


def _cure_for_gpu_memory(precision: str) -> str:
    four_bit = "`four_bit: true`, " if precision == "bfloat16" else ""
    return (
        "Lower `batch_size`, and raise `accumulation` by the same factor. Or use "
        f"{four_bit}a smaller pool or a smaller `base`."
    )


def _model(spec: TrainedAdapter, precision: str, start: Encoded | None) -> Any:
    from peft import set_peft_model_state_dict
    from safetensors.torch import load
    from transformers import set_seed

    set_seed(spec.seed)
    model = trainable_model(spec, precision)
    if start:
        set_peft_model_state_dict(model, load(start[WEIGHTS]))
    return model


def _arguments(spec: TrainedAdapter, precision: str, folder: Path) -> dict[str, Any]:
    """The settings that both trainers take."""
    import torch

    has_gpu = torch.cuda.is_available()
    return {
        "output_dir": str(folder),
        "seed": spec.seed,
        "num_train_epochs": spec.epochs,
        "max_steps": spec.max_steps or -1,
        "gradient_accumulation_steps": spec.accumulation,
        "learning_rate": spec.learning_rate,
        "lr_scheduler_type": spec.schedule,
        "warmup_steps": spec.warmup,
        "weight_decay": spec.weight_decay,
        "use_cpu": not has_gpu,
        "bf16": precision != "float32",
        "activation_checkpointing": has_gpu,
        "save_steps": spec.checkpoint_steps,
        "save_total_limit": 2,
        "logging_steps": 1,
        "logging_nan_inf_filter": False,
        "remove_unused_columns": False,
        "disable_tqdm": True,
        "report_to": "none",
    }


def _reporting_to(progress: Progress) -> Any:
    from transformers import TrainerCallback

    class Reporting(TrainerCallback):  # type: ignore[misc]
        def on_log(self, args: Any, state: Any, control: Any, logs: Any, **_: Any) -> None:
            if not isfinite(float(logs.get("loss", 0))):
                raise CrsError("The loss is no longer a number. Lower `learning_rate`.")
            if "loss" in logs:
                name = "reward" if "reward" in logs else "loss"
                detail = f"steps, {name} {float(logs[name]):.3f}"
                progress(state.global_step, state.max_steps, detail)

    return Reporting()


def _trained_files(trainer: Any, folder: Path) -> Encoded:
    trainer.train(resume_from_checkpoint=_last_whole_checkpoint(folder))
    trainer.model.save_pretrained(folder / "final", selected_adapters=["default"])
    files = {name: (folder / f"final{name}").read_bytes() for name in (CONFIG, WEIGHTS)}
    return files | {LOSSES: json.dumps(_losses(trainer.state.log_history)).encode()}


def _last_whole_checkpoint(folder: Path) -> str | None:
    """Find the latest checkpoint that has a trainer state, which is the last file written."""
    steps = {}
    for state in folder.glob("checkpoint-*/trainer_state.json"):
        with suppress(ValueError):
            steps[json.loads(state.read_bytes())["global_step"]] = str(state.parent)
    return steps[max(steps)] if steps else None


def _portable(config: bytes, spec: TrainedAdapter) -> bytes:
    """Make a config the same on every machine: PEFT writes a full path, and a set in any order."""
    fields = json.loads(config) | {
        "base_model_name_or_path": spec.base.name,
        "revision": spec.revision,
        "target_modules": sorted(spec.modules),
    }
    return json.dumps(fields, indent=2).encode()


def _losses(history: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [
        {"step": entry["step"], "epoch": entry["epoch"], "use": use, "loss": float(entry[key])}
        | rewards_in(entry)
        for entry in history
        for key, use in (("loss", "train"), ("eval_loss", "held out"))
        if key in entry
    ]


_BYTES_FOR_A_WEIGHT_ON_A_CPU = 6  # Four in float32, and room for activations.


def precision_for(spec: TrainedAdapter) -> str:
    """Choose the smallest precision in which this machine can train the adapter."""
    import torch

    # A T4 only emulates bfloat16, which is slower there than float32.
    has_gpu = torch.cuda.is_available()
    has_bfloat16 = has_gpu and torch.cuda.is_bf16_supported(including_emulation=False)
    has_four_bit = has_bfloat16 and find_spec("bitsandbytes") is not None
    if spec.four_bit and not has_four_bit:
        raise InputError(
            "`four_bit` needs a GPU with bfloat16, and bitsandbytes (the extra '.[four-bit]')."
        )
    if has_four_bit and spec.four_bit is not False:
        return "4-bit"
    return "bfloat16" if has_bfloat16 else "float32"


def trainable_model(spec: TrainedAdapter, precision: str) -> Any:
    """Load the base model, and add fresh LoRA layers to it."""
    import peft

    model = _base_model(spec, precision)
    if precision == "4-bit":
        model = peft.prepare_model_for_kbit_training(model)
    layers = {
        name.rpartition(".")[2] for name, layer in model.named_modules() if _has_matrix(layer)
    }
    for name in sorted(set(spec.modules) - layers):
        raise InputError(
            f"'{spec.base.name}' has no layer '{name}'. Choose `modules` from: "
            f"{', '.join(sorted(layers))}."
        )
    lora = peft.LoraConfig(
        task_type="CAUSAL_LM",
        r=spec.rank,
        lora_alpha=spec.alpha,
        lora_dropout=spec.dropout,
        target_modules=spec.modules,
    )
    return peft.get_peft_model(model, lora)


def _has_matrix(layer: Any) -> bool:
    return not list(layer.children()) and getattr(getattr(layer, "weight", None), "ndim", 0) == 2


def _base_model(spec: TrainedAdapter, precision: str) -> Any:
    with loading(spec.base):
        import torch
        from transformers import AutoModelForCausalLM, BitsAndBytesConfig

        if not torch.cuda.is_available():
            needed = count_weights(spec.base, spec.revision) * _BYTES_FOR_A_WEIGHT_ON_A_CPU
            cure = "Use a machine with a GPU, or a smaller `base`."
            require_memory(needed, f"Training '{spec.base.name}' without a GPU", cure)
        options: dict[str, Any] = {"dtype": "float32" if precision == "float32" else "bfloat16"}
        if precision == "4-bit":
            options["quantization_config"] = BitsAndBytesConfig(
                load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype="bfloat16"
            )
        return AutoModelForCausalLM.from_pretrained(
            spec.base.location, revision=spec.revision, **options
        )


Example = dict[str, list[int]]
_NOT_SCORED = -100


def supervised_trainer(
    model: Any, spec: TrainedAdapter, examples: pl.DataFrame, shared: dict[str, Any]
) -> Any:
    from transformers import Trainer, TrainingArguments

    template = ChatTemplate(spec.base, spec.revision)
    train, held_out = (_tokenized(examples.filter(use=u), template) for u in ("train", "held out"))
    arguments = TrainingArguments(
        **shared,
        per_device_train_batch_size=spec.batch_size,
        per_device_eval_batch_size=spec.batch_size,
        neftune_noise_alpha=spec.neftune or None,
        eval_strategy="steps" if held_out else "no",
        eval_steps=spec.checkpoint_steps,
        prediction_loss_only=True,
        label_names=["labels"],
    )
    arguments._n_gpu = min(arguments.n_gpu, 1)  # More would multiply the recipe's batch.
    return Trainer(model, arguments, answer_only, train, eval_dataset=held_out or None)


def answer_only(batch: list[Example]) -> dict[str, Any]:
    """Collate a batch, padded on the left so that only the answers' logits are computed."""
    import torch

    def padded(rows: list[list[int]], width: int, filler: int) -> Any:
        return torch.tensor([[filler] * (width - len(row)) + row for row in rows])

    texts = [example["prompt"] + example["answer"] for example in batch]
    width, scored = max(map(len, texts)), max(len(example["answer"]) for example in batch) + 1
    return {
        "input_ids": padded(texts, width, 0),
        "attention_mask": padded([[1] * len(text) for text in texts], width, 0),
        "position_ids": padded([list(range(len(text))) for text in texts], width, 0),
        "labels": padded([example["answer"] for example in batch], scored, _NOT_SCORED),
        "logits_to_keep": scored,
    }


def _tokenized(examples: pl.DataFrame, template: ChatTemplate) -> list[Example]:
    return [
        {"prompt": template.tokens(messages), "answer": template.answer_tokens(messages, answer)}
        for messages, answer in examples["messages", "answer"].rows()
    ]

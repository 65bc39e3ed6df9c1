"""Trains an adapter with transformers' trainer, from its last checkpoint if there is one."""

import io
import json
import shutil
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import polars as pl
from filelock import FileLock

from crs_assets.errors import CrsError, InputError
from crs_assets.hardware import free_gpu_memory
from crs_assets.llm.chat_template import ChatTemplate
from crs_assets.llm.lora.folder import CONFIG, LOSSES, WEIGHTS, with_card
from crs_assets.llm.lora.loading import precision_for, trainable_model
from crs_assets.progress import Progress
from crs_assets.settings.fields import plain
from crs_assets.storage.files import hash_of
from crs_assets.storage.formats import Encoded
from crs_assets.study.adapters import TrainedAdapter

Example = dict[str, list[int]]
_NOT_SCORED = -100


def train_adapter(
    spec: TrainedAdapter, examples: pl.DataFrame, checkpoints: Path, progress: Progress
) -> Encoded:
    if examples.filter(use="train").is_empty():
        raise InputError(
            f"None of the {examples.height} examples is left to train on. Raise `max_length`, or "
            "use a smaller pool."
        )
    precision = precision_for(spec)
    folder = checkpoints / hash_of([plain(spec), precision, examples.to_dicts()])[:16]
    with FileLock(folder.with_suffix(".lock")), redirect_stdout(io.StringIO()):
        try:
            files = _trained_files(_trainer(spec, examples, precision, folder, progress), folder)
        finally:
            free_gpu_memory()
        shutil.rmtree(folder)
    files[CONFIG] = _portable(files[CONFIG], spec)
    return with_card(files, spec, examples, precision)


def _trained_files(trainer: Any, folder: Path) -> Encoded:
    trainer.train(resume_from_checkpoint=_last_whole_checkpoint(folder))
    trainer.model.save_pretrained(folder / "final")
    files = {name: (folder / f"final{name}").read_bytes() for name in (CONFIG, WEIGHTS)}
    return files | {LOSSES: json.dumps(_losses(trainer.state.log_history)).encode()}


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


def _trainer(
    spec: TrainedAdapter, examples: pl.DataFrame, precision: str, folder: Path, progress: Progress
) -> Any:
    from transformers import Trainer, set_seed

    set_seed(spec.seed)
    template = ChatTemplate(spec.base, spec.revision)
    train, held_out = (_tokenized(examples.filter(use=u), template) for u in ("train", "held out"))
    return Trainer(
        trainable_model(spec, precision),
        _arguments(spec, precision, folder, bool(held_out)),
        data_collator=answer_only,
        train_dataset=train,
        eval_dataset=held_out or None,
        callbacks=[_reporting_to(progress)],
    )


def _tokenized(examples: pl.DataFrame, template: ChatTemplate) -> list[Example]:
    return [
        {"prompt": template.tokens(messages), "answer": template.answer_tokens(messages, answer)}
        for messages, answer in examples["messages", "answer"].rows()
    ]


def _arguments(spec: TrainedAdapter, precision: str, folder: Path, has_held_out: bool) -> Any:
    import torch
    from transformers import TrainingArguments

    has_gpu = torch.cuda.is_available()
    arguments = TrainingArguments(
        output_dir=str(folder),
        seed=spec.seed,
        num_train_epochs=spec.epochs,
        max_steps=spec.max_steps or -1,
        per_device_train_batch_size=spec.batch_size,
        per_device_eval_batch_size=spec.batch_size,
        gradient_accumulation_steps=spec.accumulation,
        learning_rate=spec.learning_rate,
        lr_scheduler_type=spec.schedule,
        warmup_steps=spec.warmup,
        weight_decay=spec.weight_decay,
        neftune_noise_alpha=spec.neftune or None,
        use_cpu=not has_gpu,
        bf16=precision != "float32",
        activation_checkpointing=has_gpu,
        eval_strategy="steps" if has_held_out else "no",
        eval_steps=spec.checkpoint_steps,
        prediction_loss_only=True,
        save_steps=spec.checkpoint_steps,
        save_total_limit=2,
        logging_steps=1,
        logging_nan_inf_filter=False,
        remove_unused_columns=False,
        label_names=["labels"],
        disable_tqdm=True,
        report_to="none",
    )
    arguments._n_gpu = min(arguments.n_gpu, 1)  # More would multiply the recipe's batch.
    return arguments


def _reporting_to(progress: Progress) -> Any:
    from math import isfinite

    from transformers import TrainerCallback

    class Reporting(TrainerCallback):  # type: ignore[misc]
        def on_log(self, args: Any, state: Any, control: Any, logs: Any, **_: Any) -> None:
            if not isfinite(loss := float(logs.get("loss", 0))):
                raise CrsError("The loss is no longer a number. Lower `learning_rate`.")
            if "loss" in logs:
                progress(state.global_step, state.max_steps, f"steps, loss {loss:.3f}")

    return Reporting()


def _last_whole_checkpoint(folder: Path) -> str | None:
    """Find the latest checkpoint that has a trainer state, which is the last file written."""
    steps = {}
    for state in folder.glob("checkpoint-*/trainer_state.json"):
        try:
            steps[json.loads(state.read_bytes())["global_step"]] = str(state.parent)
        except ValueError:
            continue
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
        for entry in history
        for key, use in (("loss", "train"), ("eval_loss", "held out"))
        if key in entry
    ]

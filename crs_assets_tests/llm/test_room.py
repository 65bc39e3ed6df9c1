"""The memory that a local model's keys and values take, and the devices on which they lie."""

import copy
import weakref

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from crs_assets.errors import InputError
from crs_assets.llm.local import room, runners
from crs_assets.llm.local.runners import OwnCacheRunner, SharedRunner, runner_for
from crs_assets.llm.local.shared_attention import SharedBatch
from crs_assets_tests.llm.test_decoding import PROMPTS, small_model


class Watched(TorchDispatchMode):
    """Notes the largest result of any operation, and refuses to mix devices, as GPUs do."""

    largest = 0

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        given = [leaf for leaf in tree_leaves((arguments, options)) if torch.is_tensor(leaf)]
        assert len({tensor.device for tensor in given if tensor.dim()}) <= 1, operation
        result = operation(*arguments, **options or {})
        sizes = [leaf.numel() for leaf in tree_leaves(result) if torch.is_tensor(leaf)]
        self.largest = max([self.largest, *sizes])
        return result


@pytest.mark.parametrize("kind", ["mistral", "gemma2"])
def test_a_long_prompt_is_read_in_blocks_and_a_window_keeps_only_its_keys(kind):
    model, prompt = small_model(kind), [n * n % 61 for n in range(800)]
    expected = model(torch.tensor([prompt])).logits[0, -1]
    runner = runner_for(copy.deepcopy(model))
    with Watched() as watched:
        prefill = runner.prefill(prompt)
    assert torch.allclose(prefill.logits, expected, atol=1e-3)
    assert watched.largest < len(prompt) ** 2 / 3
    keys, _ = next(iter(prefill.state.values()))
    assert keys.untyped_storage().nbytes() == 2 * 9 * 8 * 4  # Heads, window, width and bytes.


def test_a_model_that_is_spread_over_devices_runs_in_batches():
    model = small_model("mistral")
    runner = runner_for(model)

    def moved(layer, *given):  # As accelerate's hooks do.
        return tree_map_only(torch.Tensor, lambda tensor: tensor.to("meta"), given)

    for part in (model.model.layers[1], model.model.norm, model.lm_head):
        for layer in part.to("meta").modules():
            vars(layer).pop("forward", None)  # The CPU's packed weights.
        part.register_forward_pre_hook(moved, with_kwargs=True)
    with torch.inference_mode(), Watched():
        batch = runner.start([runner.prefill(prompt) for prompt in PROMPTS], 4)
        batch.step(torch.tensor([[1], [2], [3]]))
        batch.keep([0, 2])
        assert batch.step(torch.tensor([[4], [5]])).shape == (2, 64)
    assert [layer.device for layer in runner.cache_layers] == ["cpu", "meta"]


@pytest.fixture
def local(tiny_model):
    return {"backend": "transformers", "model": tiny_model, "max_tokens": 3}


def test_a_batch_is_the_only_holder_of_its_prompts_keys(ask, local, monkeypatch):
    prefill, step, made, n_alive = SharedRunner.prefill, SharedBatch.step, [], []

    def noting(runner, tokens):
        read = prefill(runner, tokens)
        made.extend(weakref.ref(keys) for keys, _ in read.state.values())
        return read

    def counting(batch, tokens):
        n_alive.append(sum(keys() is not None for keys in made))
        return step(batch, tokens)

    monkeypatch.setattr(SharedRunner, "prefill", noting)
    monkeypatch.setattr(SharedBatch, "step", counting)
    ask(local, cases=3, trials=2)
    assert (len(made) > 3, n_alive[-1]) == (True, 0)


def test_the_fallback_runner_copies_a_cache_only_for_another_trial():
    runner = OwnCacheRunner(small_model("lfm2"))
    prefill = runner.prefill(PROMPTS[0])
    ((name, cache),) = prefill.state.items()
    assert runner.start([prefill], 1).cache[name] is not cache
    prefill.is_needed_again = False
    assert runner.start([prefill], 1).cache[name] is cache
    assert runner.cache_layers == [room.CacheLayer("cpu", 2 * 2 * 8 * 4, None)]


def test_batches_shrink_to_the_free_memory_and_give_the_same_answers(ask, local, monkeypatch):
    start, sizes = SharedRunner.start, []
    monkeypatch.setattr(
        SharedRunner, "start", lambda s, rows, n: sizes.append(len(rows)) or start(s, rows, n)
    )
    together = ask(local, cases=4)
    one_row = (max(reply.prompt_tokens for reply in together) + 3) * 2 * 8 * 4
    monkeypatch.setattr(room, "free_memory", lambda: 3 * one_row)
    apart = ask(local | {"seed": 1}, cases=4)
    assert [size for size in sizes if size > 1] == [4, 2, 2]  # The self-test has one row.
    assert [reply.text for reply in apart] == [reply.text for reply in together]
    with pytest.raises(InputError, match=r"Beside its weights.*a smaller pool"):
        ask(local | {"seed": 1}, prompts=["word " * 200])
    assert ask(local | {"seed": 1}, prompts=["Hi"])[0].error is None


def test_a_model_that_cannot_be_batched_says_so(ask, local, machine, monkeypatch):
    ask(local)
    assert not machine.notes
    monkeypatch.setattr("crs_assets.llm.local.runners._needs_a_window", lambda model: True)
    ask(local | {"seed": 1})
    assert "writes one answer at a time" in machine.notes[0]


def test_the_weights_are_copied_for_speed_only_where_memory_is_ample(monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX2")
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    monkeypatch.setattr(runners, "_PackedLinear", lambda layer: layer.forward)
    size = sum(weights.nbytes for weights in small_model("mistral").parameters())
    for free, is_copied in ((size, False), (2 * size, True)):
        monkeypatch.setattr(runners, "free_memory", lambda free=free: free)
        runner_for(model := small_model("mistral"))
        assert ("forward" in vars(model.lm_head)) == is_copied

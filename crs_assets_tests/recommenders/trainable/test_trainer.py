"""The trainer that the neural recommenders share."""

from itertools import count

import pytest
import torch

from crs_assets.core.progress import silent
from crs_assets.errors import InputError, WrongSettings
from crs_assets.recommenders.trainable.networks import trainer as module
from crs_assets.recommenders.trainable.networks.trainer import Stage, Trainer

POINTS = torch.linspace(-1, 1, 20)[:, None]


def a_stage(**settings):
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(1, 8), torch.nn.Dropout(), torch.nn.Linear(8, 1))
    defaults = {"name": "recommend", "n_examples": 20, "epochs": 6, "batch_size": 5}
    defaults |= {"loss": lambda batch: (network(POINTS[batch]) - 3 * POINTS[batch]).square().mean()}
    return Stage(network=network, learning_rate=0.05, **defaults | settings)


def weights_of(stage):
    return torch.cat([each.detach().flatten() for each in stage.network.parameters()]).tolist()


def test_a_resumed_training_takes_only_the_missing_steps_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    whole, resumed, steps = a_stage(warmup_share=0.2), a_stage(warmup_share=0.2), []
    Trainer(tmp_path / "whole", 1, silent).run(whole)

    def stop_in_the_third_epoch(step, *rest):
        if step == 10:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Trainer(tmp_path / "cut", 1, stop_in_the_third_epoch).run(a_stage(warmup_share=0.2))
    trainer = Trainer(tmp_path / "cut", 1, lambda step, *rest: steps.append(step))
    trainer.run(resumed)
    assert (steps, len(trainer.curve)) == (list(range(9, 25)), 6)
    assert weights_of(resumed) == weights_of(whole)


@pytest.mark.parametrize(
    ("judge", "scores"),
    [("validation_ndcg", [1, 3, 2, 3, 9]), ("validation_loss", [5, 3, 4, 3, 0])],
)
def test_it_stops_when_its_patience_ends_and_keeps_the_best_epoch(tmp_path, judge, scores):
    numbers, seen = count(), []

    def score():
        seen.append(weights_of(stage))
        return scores[next(numbers)]

    stage, trainer = a_stage(patience=2, **{judge: score}), Trainer(tmp_path, 1, silent)
    assert (trainer.run(stage), len(trainer.curve), trainer.stopped_by) == (2, 4, "validation")
    assert weights_of(stage) == seen[1] != seen[-1]


def test_the_rate_rises_and_then_falls():
    rates = [a_stage(warmup_share=0.25).rate_at(step) for step in range(24)]
    assert rates[:6] == sorted(rates[:6]) and rates[6:] == sorted(rates[6:], reverse=True)
    assert 0 < rates[-1] < 0.002 and 0.045 < max(rates) <= 0.05


def test_a_loss_that_is_no_number_or_no_example_is_an_error(tmp_path):
    with pytest.raises(WrongSettings, match="Lower the learning rate"):
        Trainer(tmp_path, 1, silent).run(a_stage(loss=lambda batch: torch.tensor(float("nan"))))
    with pytest.raises(InputError, match="no example for the stage 'recommend'"):
        Trainer(tmp_path, 1, silent).run(a_stage(n_examples=0))


def test_a_network_that_is_trained_aside_has_a_curve_but_counts_as_no_parameters(tmp_path):
    trainer = Trainer(tmp_path, 1, silent)
    trainer.run(a_stage(epochs=1))
    trainer.aside().run(a_stage(name="fold", epochs=1))
    assert [each.stage for each in trainer.curve] == ["recommend", "fold"]
    assert trainer.n_parameters == len(weights_of(a_stage()))

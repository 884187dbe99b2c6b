from dataclasses import replace

import numpy as np
import pytest

from yolso.core.training.trainer import Settings, Trainer
from yolso.models import recipe


@pytest.fixture
def brief(monkeypatch):
    settings = Settings(batch=1, crop_px=64)
    stages = {
        name: replace(stage, steps=4, settings=settings) for name, stage in recipe.STAGES.items()
    }
    monkeypatch.setattr(recipe, "STAGES", stages)
    monkeypatch.setattr(recipe, "_CHECKPOINT_STEPS", 2)


def test_an_interrupted_stage_resumes_from_its_checkpoint(brief, monkeypatch, tmp_path):
    seen, step = [], Trainer.step

    def stops_once(trainer, done):
        seen.append((done, trainer.model().weights[0][0]))
        if len(seen) == 3:
            raise KeyboardInterrupt
        return step(trainer, done)

    monkeypatch.setattr(Trainer, "step", stops_once)
    with pytest.raises(KeyboardInterrupt):
        recipe.finished("drawn", 1, tmp_path)
    recipe.finished("drawn", 1, tmp_path)
    assert [done for done, _ in seen] == [0, 0.25, 0.5, 0.5, 0.75]
    np.testing.assert_array_equal(seen[2][1], seen[3][1])


def test_the_six_inch_model_goes_on_from_the_drawn_one(brief, tmp_path):
    model = recipe.finished("six_inch", 1, tmp_path)
    assert (model.point_classes, model.provenance["steps"]) == (("deciduous", "conifer"), 8)


def test_a_stage_records_the_real_tiles_that_it_saw(brief, shared, tmp_path):
    assert recipe.finished("without_se6740", 1, tmp_path).provenance["sheets"] == ["se6741"]

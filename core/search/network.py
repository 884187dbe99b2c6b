"""A small classifier that teaches itself, on the spot, from the examples and the candidates.

Nobody has said which candidates are wrong, but nearly all are. So each round takes the surest
for symbols, leaves the doubtful alone, and takes the rest for clutter.
"""

import numpy as np
import torch
from scipy.special import expit
from torch import nn

from ..arrays import Bytes, Floats, Ints
from ..feedback import Feedback
from .augment import as_tensor, varied
from .crops import middle, patterns, unit
from .matching import Candidates
from .scorers import Scorer, Verdicts
from .study import Study

_ROUNDS, _STEPS = 3, 200
_SYMBOLS, _OTHERS = 20, 44
"""In each batch."""
_EXAMPLES_SHARE = 0.3
_SURE, _SUREST_SHARE, _DOUBTED = 1, 0.6, 1.2
_MATCH_WEIGHT, _CAUTION = 5, 0.15
_AVERAGED = 12
_WIDTHS, _FEATURES = (16, 32, 48), 64


def encoder(channels: int) -> nn.Sequential:
    """From a crop's middle to `_FEATURES` numbers."""
    layers: list[nn.Module] = []
    for before, after, side in zip((channels, *_WIDTHS), _WIDTHS, (5, 3, 3), strict=False):
        convolution = nn.Conv2d(before, after, side, 2, side // 2, bias=False)
        layers += [convolution, nn.BatchNorm2d(after), nn.ReLU(True)]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(_WIDTHS[-1] * 16, _FEATURES))


class SelfTaught(Scorer):
    def __init__(self, study: Study, feedback: Feedback) -> None:
        torch.manual_seed(0)
        self._study, self._rng = study, np.random.default_rng(0)
        query, candidates = study.query, study.candidates
        self._encoder = encoder(query.crops.shape[3])
        self._head = nn.Sequential(nn.ReLU(), nn.Linear(_FEATURES, 1 + len(query.class_names)))
        self._network = nn.Sequential(self._encoder, self._head)
        self._network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

        sure, classes, doubted = study.twins, study.twin_classes, study.suspects
        logit: Floats = np.zeros(len(candidates))
        self._offset = 0.0
        for done in range(_ROUNDS):
            feedback.progress(done / _ROUNDS, "Learning the symbol")
            hardness = study.apart_from(np.union1d(sure, doubted)) * (0.15 + 2 * expit(logit + 3))
            self._train(candidates.crops[sure], classes, hardness, feedback)
            self._usual_match = float(np.median(candidates.match[np.r_[0, sure]]))
            verdicts = self(candidates)
            logit, best = verdicts.logit, study.best(verdicts.logit)
            sure = self._surest(best, verdicts)
            classes = verdicts.classes[sure]
            doubted = best[: int(_DOUBTED * (logit[best] > 0).sum()) + 1]
        # Taught mostly against plain clutter, the network is too kind to mere look-alikes.
        self._offset = _CAUTION * max(float(np.median(logit[sure])), 0)
        self.learnt = self._averages(candidates.crops[sure], classes)

    def __call__(self, candidates: Candidates) -> Verdicts:
        self._network.eval()
        with torch.no_grad():
            batches = np.array_split(middle(candidates.crops), len(candidates) // 256 + 1)
            features = torch.cat([self._encoder(as_tensor(batch)) for batch in batches])
            outputs = self._head(features)
        logit = (outputs[:, 1:].logsumexp(1) - outputs[:, 0]).numpy()
        logit = logit + _MATCH_WEIGHT * (candidates.match - self._usual_match) - self._offset
        return Verdicts(logit, outputs[:, 1:].argmax(1).numpy(), unit(features.numpy()))

    @staticmethod
    def _surest(best: Ints, verdicts: Verdicts) -> Ints:
        """Class by class, so that a common one does not starve the others."""
        sure = best[verdicts.logit[best] > _SURE]
        kinds = [sure[verdicts.classes[sure] == kind] for kind in np.unique(verdicts.classes[sure])]
        return np.concatenate([best[:1], *(k[: int(_SUREST_SHARE * len(k))] for k in kinds)])

    def _train(self, sure: Bytes, classes: Ints, hardness: Floats, feedback: Feedback) -> None:
        query, others = self._study.query, self._study.candidates.crops
        symbols = np.concatenate([query.crops, query.bare, sure])
        labels = 1 + np.r_[query.classes, query.classes[query.typical], classes]
        given = len(symbols) - len(sure)
        odds = np.r_[
            np.full(given, _EXAMPLES_SHARE / given),
            np.full(len(sure), (1 - _EXAMPLES_SHARE) / len(sure)),
        ]
        odds /= np.sqrt(np.bincount(labels, odds))[labels]
        # Blank paper is never the symbol, and on an empty page it is all that there is.
        others = np.concatenate([others, np.zeros_like(others[:1])])
        hardness = np.r_[hardness, 1 + hardness.sum() / 100]
        picks = self._rng.choice(len(symbols), (_STEPS, _SYMBOLS), p=odds / odds.sum())
        rest = self._rng.choice(len(others), (_STEPS, _OTHERS), p=hardness / hardness.sum())

        clutter = as_tensor(self._study.clutter)
        optimiser = torch.optim.AdamW(self._network.parameters(), weight_decay=0.05, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, _STEPS, pct_start=0.15)
        self._network.train()
        for mine, theirs in zip(picks, rest, strict=True):
            feedback.check()
            crops = np.concatenate([symbols[mine], others[theirs]])
            wanted = torch.from_numpy(np.r_[labels[mine], np.zeros(_OTHERS)].astype(np.int64))
            outputs = self._network(varied(crops, clutter, query.is_document))
            optimiser.zero_grad()
            nn.functional.cross_entropy(outputs, wanted).backward()
            optimiser.step()
            schedule.step()

    def _averages(self, sure: Bytes, classes: Ints) -> Bytes:
        """The mean of an example's surest look-alikes is free of that example's own clutter."""
        query = self._study.query
        own = classes[:, None] == query.classes[query.typical]
        nearest = np.where(own, patterns(sure) @ patterns(query.bare).T, -1).argmax(axis=1)
        groups = (sure[nearest == index][:_AVERAGED] for index in range(len(query.bare)))
        means = [
            group.mean(axis=0) if len(group) > 1 else bare
            for group, bare in zip(groups, query.bare, strict=True)
        ]
        return np.stack(means).astype(np.uint8)

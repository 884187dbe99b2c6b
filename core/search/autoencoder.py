"""Scorers in the latent space of a variational auto-encoder, as in Ziran et al., section 4."""

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import nn

from ..arrays import Bytes, Floats
from ..feedback import Feedback
from .augment import as_tensor
from .crops import SEEN, SYMBOL, focus, middle, unit
from .matching import Candidates
from .network import encoder
from .scorers import Scorer, Verdicts
from .study import Study

_LATENT = 32
_STEPS, _BATCH, _EXAMPLES = 600, 64, 4
_DIVERGENCE_WEIGHT = 0.02


class AutoEncoder:
    """Trained on the examples and the candidates' crops. Calling it gives unit vectors."""

    def __init__(self, study: Study, feedback: Feedback) -> None:
        torch.manual_seed(0)
        rng, examples, crops = np.random.default_rng(0), study.query.crops, study.candidates.crops
        channels = crops.shape[3]
        self._encoder = encoder(channels)
        decoder = nn.Sequential(
            nn.Linear(_LATENT, 256),
            nn.ReLU(),
            nn.Linear(256, channels * SEEN**2),
            nn.Unflatten(1, (channels, SEEN, SEEN)),
        )
        along = torch.from_numpy(focus(SYMBOL * 1.3)[:SEEN])
        weights = along @ along.T / along.max() ** 2
        optimiser = torch.optim.AdamW(
            [*self._encoder.parameters(), *decoder.parameters()], fused=True
        )
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, _STEPS, pct_start=0.15)
        for step in range(_STEPS):
            feedback.check()
            if step % 50 == 0:
                feedback.progress(step / _STEPS, "Training the auto-encoder")
            batch = [rng.choice(examples, _EXAMPLES), rng.choice(crops, _BATCH - _EXAMPLES)]
            ink = as_tensor(middle(np.concatenate(batch)))
            mean, log_variance = self._encoder(ink).chunk(2, dim=1)
            drawn = mean + torch.randn_like(mean) * (log_variance / 2).exp()
            error = ((decoder(drawn) - ink).square() * weights).sum() / channels
            divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum() / 2
            optimiser.zero_grad()
            ((error + _DIVERGENCE_WEIGHT * divergence) / _BATCH).backward()
            optimiser.step()
            schedule.step()
        self._encoder.eval()

    def __call__(self, crops: Bytes) -> Floats:
        with torch.no_grad():
            batches = np.array_split(middle(crops), len(crops) // 256 + 1)
            return unit(
                torch.cat([self._encoder(as_tensor(b))[:, :_LATENT] for b in batches]).numpy()
            )


class LatentClassifier(Scorer):
    """The examples and their twins, against the candidates that are not suspected."""

    def __init__(self, study: Study, describe: AutoEncoder) -> None:
        query, crops = study.query, study.candidates.crops
        others = np.concatenate([crops[study.apart_from(study.suspects)], 0 * crops[:1]])
        features = describe(np.concatenate([query.crops, crops[study.twins], others]))
        labels = np.r_[1 + query.classes, 1 + study.twin_classes, np.zeros(len(others), int)]
        self._describe = describe
        self._classifier = LogisticRegression(C=3, class_weight="balanced", max_iter=300)
        self._classifier.fit(features, labels)

    def __call__(self, candidates: Candidates) -> Verdicts:
        features = self._describe(candidates.crops)
        shares = self._classifier.predict_proba(features) + 1e-9
        logit = np.log(shares[:, 1:].sum(axis=1) / shares[:, 0])
        return Verdicts(logit - 3, shares[:, 1:].argmax(axis=1), features)

"""The state of a running training, and its steps: train for a round, evaluate, save and resume."""

import json
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from emurail.configs import config_text
from emurail.control.persistence.learned_state import POLICY
from emurail.envs.functions import Function
from emurail.errors import EmurailError
from emurail.language.atomic_writes import write_file
from emurail.learn import checkpoints
from emurail.learn.checkpoints import Progress, Row
from emurail.learn.encoders.base import Encoder
from emurail.learn.encoders.trains import LegacyTrainEncoder, SafeTrainEncoder
from emurail.learn.policy import Policy, new_weights
from emurail.learn.ppo import PPOUpdater
from emurail.learn.reports import write_reports
from emurail.learn.rollouts import play
from emurail.learn.settings import Training
from emurail.learn.training_envs import TrainingEnvs, shared_encoder

START, PRACTICE, EVALUATION = range(3)  # Separate random streams.


class Trainer:
    """Trains one policy, a round at a time.

    Each round's random generator is seeded by the round's number, so a resumed training ends with the same weights as
    an uninterrupted one.
    """

    def __init__(self, training: Training, reward: Function | None = None) -> None:
        self.training, self.progress, self._since = training, Progress(), time.process_time()
        self._stages = [TrainingEnvs(training, changes, reward) for changes in training.stages]
        self._world = self._stages[0].checksum() if training.world else ""
        self._start_with(shared_encoder(self._stages))

    def _start_with(self, encoder: Encoder) -> None:
        """Make untrained networks that fit an encoder."""
        self.encoder, training = encoder, self.training
        rng, inputs = self._rng(START, 0), encoder.features
        actor = new_weights([inputs, *training.layers, self.encoder.outputs], 0.01, rng)
        critic = new_weights([inputs + self.encoder.overview, *training.layers, 1], 0.1, rng)
        self.learner = PPOUpdater(training, actor, critic)

    def _rng(self, purpose: int, number: int) -> np.random.Generator:
        return np.random.default_rng([self.training.seed, purpose, number])

    @property
    def done(self) -> float:
        """The fraction of the frames that have been played, from 0 to 1."""
        return min(1, self.progress.frames / self.training.frames)

    @property
    def policy(self) -> Policy:
        return Policy(self.encoder, self.learner.actor, self.training.greedy, config_text(self.training))

    def resume(self, out: Path) -> None:
        with checkpoints.checkpoint_in(out, self.training, self._world) as (self.progress, arrays):
            inputs = len(arrays["actor.weight0"])
            if isinstance(self.encoder, SafeTrainEncoder) and inputs == LegacyTrainEncoder.features:
                self._start_with(LegacyTrainEncoder())
            self.learner.restore(arrays)

    def train_round(self) -> Row:
        """Play one episode in each world of the current stage, update the networks, and return the round's log row."""
        progress, number, left = self.progress, len(self.progress.rounds), 1 - self.done
        stage, rng = int(self.done * len(self._stages)), self._rng(PRACTICE, number)
        for past in self._stages[:stage]:
            past.forget()
        played = play(Policy(self.encoder, self.learner.actor), *self._stages[stage].practice(number), rng, keep=True)
        losses = self.learner.learn(played.ticks, left, rng)
        if not np.isfinite(list(losses.values())).all():
            raise EmurailError(f"the training has diverged in round {number + 1}. Try a lower rate.")
        progress.frames += played.frames
        self._count_time()
        row = {"frames": progress.frames, "seconds": round(progress.seconds, 2), "stage": stage + 1}
        means = {name: float(values.mean()) for name, values in played.metrics.items()}
        progress.rounds.append(row | means | row | {f"loss/{name}": loss for name, loss in losses.items()})
        return progress.rounds[-1]

    def _count_time(self) -> None:
        now = time.process_time()
        self.progress.seconds, self._since = self.progress.seconds + now - self._since, now

    def evaluate(self, episodes: int) -> Row:
        """Return the mean of each metric over `episodes` unseen seeds, counted from 0, at the last stage."""
        policy = replace(self.policy, settings="")
        rounds = [
            play(policy, batch, seed, self._rng(EVALUATION, seed))
            for batch, seed in self._stages[-1].evaluation_batches(episodes)
        ]
        names = [name for name in rounds[0].metrics if all(name in each.metrics for each in rounds)]
        return {name: float(np.concatenate([each.metrics[name] for each in rounds]).mean()) for name in names}

    def save(self, out: Path) -> None:
        """Write the checkpoint, the policy, the settings and the reports."""
        self._count_time()
        checkpoints.write_checkpoint(out, self.training, self._world, self.progress, self.learner.state())
        self.policy.write(out / POLICY)
        write_file(out / checkpoints.SETTINGS, config_text(self.training).encode())
        write_reports(out, self.progress, self.encoder.headline)

    def results(self, metrics: Row) -> bytes:
        """Return the contents of results.json."""
        progress = self.progress
        about = {
            "frames": progress.frames,
            "cpu_seconds": round(progress.seconds, 1),
            "device": str(self.learner.device),
        }
        return json.dumps({**about, "episodes": self.training.episodes, "metrics": metrics}, indent=1).encode()

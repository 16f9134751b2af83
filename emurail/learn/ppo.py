"""The PPO update of the actor and the critic, in PyTorch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from emurail.errors import EmurailError
from emurail.learn.policy import Weights, forward, mean_and_log_std
from emurail.learn.rollouts import RolloutStep, advantages
from emurail.learn.settings import Training

MAX_GRAD_NORM = 0.5  # Each network's gradient is clipped to this norm.
MASKED_LOGIT = -1e9  # The logit of a choice that is masked.
MOMENTS = ("step", "exp_avg", "exp_avg_sq")  # What Adam keeps for each array.


def device_of(name: str) -> torch.device:
    """Return the PyTorch device with this name; "auto" prefers a GPU. Raises `EmurailError` if it is unavailable."""
    if name.casefold() == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        torch.zeros(1, device=name.casefold()).cpu()
    except (RuntimeError, AssertionError, ImportError):
        raise EmurailError(f"PyTorch has no device called {name} here. Give auto, cpu, cuda, cuda:1 or mps.") from None
    return torch.device(name.casefold())


def evaluate_choices(outputs: Tensor, masks: Tensor | None, drawn: Tensor) -> tuple[Tensor, Tensor]:
    """Return the log probability of each choice and the entropy, both up to a term independent of the weights."""
    if masks is not None:
        logs = outputs.masked_fill(~masks, MASKED_LOGIT).log_softmax(-1)
        return logs.gather(-1, drawn[:, None])[:, 0], -(logs.exp() * logs).sum(-1)
    mean, log_std = mean_and_log_std(outputs)
    noise = (drawn - mean) / log_std.exp()
    again = mean + log_std.exp() * noise.detach()  # The same sample, reparameterised for the gradient.
    squashing = -2 * (again + torch.nn.functional.softplus(-2 * again))  # The logarithm of the slope of tanh.
    return -(noise**2 / 2 + log_std).sum(-1), (log_std + squashing).sum(-1)


class PPOUpdater:
    """Holds the actor, the centralised critic and their optimiser, and updates them from rollouts."""

    def __init__(self, training: Training, actor: Weights, critic: Weights) -> None:
        torch.set_num_threads(training.threads)
        self.training, self.device = training, device_of(training.device)
        self._actor, self._critic = (
            {name: torch.tensor(array, device=self.device, requires_grad=True) for name, array in weights.items()}
            for weights in (actor, critic)
        )
        self._named = {f"actor.{name}": each for name, each in self._actor.items()}
        self._named |= {f"critic.{name}": each for name, each in self._critic.items()}
        self._adam = torch.optim.Adam(self._named.values(), eps=1e-5, fused=self.device.type != "mps")
        self._scale = 0.0  # A running RMS of the returns. The critic predicts values in this unit.

    @property
    def actor(self) -> Weights:
        """A NumPy copy of the actor's weights."""
        return {name: _array(each) for name, each in self._actor.items()}

    def learn(self, ticks: list[RolloutStep], left: float, rng: np.random.Generator) -> dict[str, float]:
        """Run the PPO epochs on one round's steps, and return the mean losses.

        `left` is the fraction of the training that remains, and scales the learning rate and the entropy bonus. With
        fewer than two choices to learn from, nothing is done and the result is empty.
        """
        training, (_, _, features, overviews, masks, drawn, _) = self.training, zip(*ticks, strict=True)
        if sum(map(len, drawn)) < 2:
            return {}
        own, choices = self._tensor(features), self._tensor(drawn)
        central = torch.cat([own, self._tensor(overviews)], 1)
        open_ = None if masks[0] is None else self._tensor(masks)
        with torch.no_grad():
            before, values = (
                evaluate_choices(forward(self._actor, own), open_, choices)[0],
                forward(self._critic, central)[:, 0],
            )
        advantage_rows = self._tensor([self._advantages(ticks, _array(values))])
        targets, advantage_rows = (
            values + advantage_rows,
            (advantage_rows - advantage_rows.mean()) / (advantage_rows.std() + 1e-8),
        )
        self._adam.param_groups[0]["lr"] = training.rate * max(left, 0.05)
        losses = []
        for _ in range(training.epochs):
            for rows in self._tensor([rng.permutation(len(own))]).tensor_split(-(-len(own) // training.minibatch)):
                now, entropy = evaluate_choices(
                    forward(self._actor, own[rows]), open_ if open_ is None else open_[rows], choices[rows]
                )
                ratio, advantage = (now - before[rows]).exp(), advantage_rows[rows]
                clipped = -torch.min(
                    ratio * advantage, ratio.clip(1 - training.clip, 1 + training.clip) * advantage
                ).mean()
                error = (forward(self._critic, central[rows])[:, 0] - targets[rows]).square().mean()
                self._step(clipped - training.entropy * left * entropy.mean() + error)
                losses.append(torch.stack([clipped, error, entropy.mean(), (ratio - 1 - ratio.log()).mean()]).detach())
        return dict(zip(("actor", "critic", "entropy", "kl"), torch.stack(losses).mean(0).tolist(), strict=True))

    def _advantages(self, ticks: list[RolloutStep], values: Any) -> Any:
        training = self.training
        returns = advantages(ticks, np.zeros_like(values), training.discount, 1, training.team, 1)
        size = float(np.sqrt(np.square(returns).mean()))
        self._scale = 0.95 * self._scale + 0.05 * size if self._scale else size
        return advantages(ticks, values, training.discount, training.gae, training.team, max(self._scale, 1e-6))

    def _step(self, loss: Tensor) -> None:
        self._adam.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        for weights in (self._actor, self._critic):
            torch.nn.utils.clip_grad_norm_(weights.values(), MAX_GRAD_NORM)
        self._adam.step()

    def _tensor(self, arrays: Any) -> Tensor:
        return torch.from_numpy(np.concatenate(arrays)).to(self.device)

    def state(self) -> dict[str, Any]:
        """Return the weights, the optimiser's moments and the return scale, as arrays for a checkpoint."""
        arrays = {name: _array(each) for name, each in self._named.items()} | {"scale": np.array([self._scale])}
        for name, each in self._named.items():
            arrays |= {f"{name}.{moment}": _array(kept) for moment, kept in self._adam.state.get(each, {}).items()}
        return arrays

    def restore(self, arrays: Mapping[str, Any]) -> None:
        """Load the result of `state`. Raises `KeyError` or `ValueError` if the arrays do not fit."""
        self._scale, kept = float(arrays["scale"].item()), self._adam.state_dict()
        for number, (name, each) in enumerate(self._named.items()):
            each.detach().copy_(torch.tensor(arrays[name].reshape(each.shape)))
            if f"{name}.step" in arrays:
                shapes = zip(MOMENTS, ((), each.shape, each.shape), strict=True)
                kept["state"][number] = {key: torch.tensor(arrays[f"{name}.{key}"].reshape(to)) for key, to in shapes}
        self._adam.load_state_dict(kept)


def _array(tensor: Tensor) -> Any:
    return tensor.detach().cpu().numpy().copy()

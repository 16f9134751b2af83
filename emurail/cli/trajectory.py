"""`emurail trajectory`, which takes the place of flatland-rl's `flatland-trajectory-generate-from-policy`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from emurail.cli.console import announce_compiling, show
from emurail.errors import EmurailError

Name = Annotated[str | None, typer.Option(metavar="CLASS", help="As FILE.py:Class or module.Class.")]
HiddenOption = Annotated[str | None, typer.Option(hidden=True)]  # Flatland also takes --X-pkg MODULE --X-cls CLASS.


def trajectory(
    data_dir: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")],
    policy: Name = None,
    policy_pkg: HiddenOption = None,
    policy_cls: HiddenOption = None,
    obs_builder: Name = None,
    obs_builder_pkg: HiddenOption = None,
    obs_builder_cls: HiddenOption = None,
    rewards: Name = None,
    rewards_pkg: HiddenOption = None,
    rewards_cls: HiddenOption = None,
    callbacks: Name = None,
    callbacks_pkg: HiddenOption = None,
    callbacks_cls: HiddenOption = None,
    env_path: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A Flatland file, in place of a new map.")
    ] = None,
    n_agents: Annotated[int, typer.Option(min=1)] = 7,
    x_dim: int = 30,
    y_dim: int = 30,
    n_cities: int = 2,
    max_rail_pairs_in_city: int = 4,
    grid_mode: bool = False,
    max_rails_between_cities: int = 2,
    malfunction_duration_min: int = 20,
    malfunction_duration_max: int = 50,
    malfunction_interval: int = 540,
    seed: int | None = None,
    post_seed: Annotated[int | None, typer.Option(help="A seed for the breakdowns alone.")] = None,
    ep_id: Annotated[str | None, typer.Option(help="The episode's name in the folder. Default: a random one.")] = None,
    snapshot_interval: Annotated[int, typer.Option(help="Steps between saved states, or 0 for none.")] = 1,
    end_step: int | None = None,
) -> None:
    """Record an episode of a Flatland policy as a trajectory. The options are those of Flatland's own command."""
    from emurail import flatland
    from emurail.failures import describe_failure

    announce_compiling()
    try:
        actor = _instantiate(policy, policy_pkg, policy_cls)
        if actor is None:
            raise EmurailError("give the policy, as --policy FILE.py:Class")
        builder = _instantiate(obs_builder, obs_builder_pkg, obs_builder_cls)
        given = {
            "obs_builder_object": builder or flatland.TreeObsForRailEnv(3),
            "rewards": _instantiate(rewards, rewards_pkg, rewards_cls),
        }
        if env_path:
            env = flatland.RailEnv.load(env_path, random_seed=seed if post_seed is None else post_seed, **given)
        else:
            env, _, _ = flatland.env_generator(
                *(n_agents, x_dim, y_dim, n_cities, max_rail_pairs_in_city, grid_mode, max_rails_between_cities),
                malfunction_duration_min=malfunction_duration_min,
                malfunction_duration_max=malfunction_duration_max,
                malfunction_interval=malfunction_interval,
                seed=seed,
                post_seed=post_seed,
                **given,
            )
        listener = _instantiate(callbacks, callbacks_pkg, callbacks_cls)
        recorded = flatland.PolicyRunner.create_from_policy(
            actor, data_dir, env, snapshot_interval, ep_id, listener, end_step=end_step
        )
    except (EmurailError, OSError):
        raise
    except Exception as error:
        raise EmurailError(f"the episode failed: {describe_failure(error)}") from error
    show(f"Wrote the episode {recorded.ep_id} to {data_dir}.")
    for row in recorded.own_rows("trains_arrived"):
        show(f"{row['success_rate']:.1%} of the trains arrived. The normalised reward is {row['normalized_reward']}.")


def _instantiate(whole: str | None, module: str | None, name: str | None) -> Any:
    """Make an object of the class that one option names, or a pair of options. Without any, return None."""
    from emurail.evaluation.players import named_class

    if bool(module) != bool(name):
        raise EmurailError(f"{module or name} names only half of a class. Give both its -pkg and its -cls option.")
    reference = whole or (module and f"{module}:{name}")
    return named_class(reference)() if reference else None

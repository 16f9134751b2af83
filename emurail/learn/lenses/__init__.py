"""How a policy sees each kind of world, and how its choices become actions there."""

from emurail.control.assignment import team_laws
from emurail.envs import Batch
from emurail.envs.backends.rail import is_fleet
from emurail.envs.backends.rescue import is_rescue_party
from emurail.envs.backends.scheduled import EnvWorld
from emurail.errors import EmurailError
from emurail.learn.lenses.lens import Lens
from emurail.learn.lenses.rescuers import RescuerLens
from emurail.learn.lenses.senses import SenseLens
from emurail.learn.lenses.trains import TrainLens

LENSES: dict[str, type[Lens]] = {kind.name: kind for kind in (TrainLens, RescuerLens, SenseLens)}


def lens_for(stage: EnvWorld, batch: Batch) -> Lens:
    if is_fleet(stage):
        return TrainLens()
    if is_rescue_party(stage):
        return RescuerLens(batch.is_continuous)
    for agent in stage.agents:
        if team_laws(stage.world, agent):
            raise EmurailError(f"{agent.title} is one of a team, which is trained as a whole. Leave out agents.")
    return SenseLens.of(stage)

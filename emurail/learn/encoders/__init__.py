"""Encoders, which turn each kind of world into a policy's features and its choices into actions."""

from emurail.control.controller_assignment import team_laws
from emurail.envs import Batch
from emurail.envs.worlds import EnvWorld, is_fleet, is_rescue_party
from emurail.errors import EmurailError
from emurail.laws.rail.laws import railway_of
from emurail.learn.encoders.base import Encoder
from emurail.learn.encoders.rescuers import RescuerEncoder
from emurail.learn.encoders.senses import SenseEncoder
from emurail.learn.encoders.trains import ONLY_DRAWN, LegacyTrainEncoder, SafeTrainEncoder, length_refusal

ENCODERS: dict[str, type[Encoder]] = {
    kind.name: kind for kind in (SafeTrainEncoder, LegacyTrainEncoder, RescuerEncoder, SenseEncoder)
}


def encoder_for(env_world: EnvWorld, batch: Batch) -> Encoder:
    """Choose the encoder for a world's agents: trains, rescuers, or else any elements by their senses."""
    if is_fleet(env_world):
        railway = railway_of(env_world.world)
        if railway.is_described:
            raise EmurailError(
                f"{ONLY_DRAWN}. To train on these lines, use batch_env or parallel_env with a learner of your own."
            )
        if refusal := length_refusal(batch.agents, railway.trains, railway.legs):
            raise EmurailError(f"{refusal}. To train on it, use batch_env or parallel_env with a learner of your own.")
        return SafeTrainEncoder()
    if is_rescue_party(env_world):
        return RescuerEncoder(batch.is_continuous)
    for agent in env_world.agents:
        if team_laws(env_world.world, agent):
            raise EmurailError(f"{agent.title} is one of a team, which is trained as a whole. Leave out agents.")
    return SenseEncoder.of(env_world)

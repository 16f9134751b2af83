"""Writing a scenario as flatland-rl 4.3.0 saves one. Its classes are only named, so it need not be installed."""

import pickle
from typing import Any, NamedTuple

from emurail.flatland.io.scenario import Agent, GeneratorState, Scenario, Waypoint
from emurail.laws.rail.kernel.records import TrainState

SIGNALS = [
    *("in_malfunction", "earliest_departure_reached", "stop_action_given", "movement_action_given"),
    *("target_reached", "movement_allowed", "new_speed_zero"),
]


class PickledObject(NamedTuple):
    """Describes an object of a class in `flatland.envs`, so that it can be pickled without importing the class."""

    name: str
    arguments: tuple[Any, ...] = ()
    state: dict[str, Any] | None = None
    opcode: bytes = pickle.NEWOBJ


def pickled(scenario: Scenario) -> bytes:
    """Return the contents of a Flatland `.pkl` file for a scenario."""
    stream, finished = (
        scenario.malfunction_stream,
        [bool(each.status and each.status.arrival) for each in scenario.agents],
    )
    is_over = bool(scenario.step) and (all(finished) or scenario.step >= (scenario.limit or scenario.step + 1))
    parameters = (
        float(stream.parameters.malfunction_rate),
        int(stream.parameters.min_duration),
        int(stream.parameters.max_duration),
    )
    data = {
        "grid": scenario.grid.tolist(),
        "level_free_positions": scenario.bridges,
        "agents": [_agent(handle, agent) for handle, agent in enumerate(scenario.agents)],
        "malfunction": PickledObject("malfunction_generators.MalfunctionProcessData", parameters),
        "malfunction_cached_random_state": _plain(stream.pool_state),
        "malfunction_rand_idx": stream.drawn,
        "np_random_state": _plain(stream.state),
        "max_episode_steps": scenario.limit,
        "elapsed_steps": scenario.step,
        "dones": dict([*enumerate(done or is_over for done in finished), ("__all__", is_over)]),
    }
    return pickle_of(data)


def pickle_of(data: dict[str, Any]) -> bytes:
    """Pickle a dict that may contain `PickledObject`s."""
    return pickle.PROTO + bytes([4]) + _opcodes(data) + pickle.STOP


def _plain(state: GeneratorState | None) -> GeneratorState | None:
    return state and (state[0], tuple(map(int, state[1])), *state[2:])


def _state(state: TrainState) -> PickledObject:
    return PickledObject("step_utils.states.TrainState", (state.value,), opcode=pickle.REDUCE)


def _waypoint(waypoint: Waypoint) -> PickledObject:
    return PickledObject("rail_trainrun_data_structures.Waypoint", state=waypoint._asdict())


def _agent(handle: int, agent: Agent) -> PickledObject:
    now = agent.status
    assert now
    cell, heading = now.place if now.place and not now.arrival else (None, None)
    old_cell, old_heading = now.previous or (None, None)
    speeds: dict[str, Any] = {"speed": agent.speed, "max_speed": agent.top_speed, "distance": now.progress}
    speeds["is_cell_entry"] = now.place is None or now.progress < agent.speed
    signals = PickledObject("step_utils.states.StateTransitionSignals", state=dict.fromkeys(SIGNALS, False))
    states = {"_initial_state": _state(TrainState.WAITING), "_state": _state(now.state), "st_signals": signals}
    malfunctions = {"_malfunction_down_counter": now.downtime, "num_malfunctions": now.malfunctions}
    fields = (
        *(*agent.waypoints[0][0], heading, tuple(map(tuple, agent.waypoints[-1])), False),
        *(agent.departures[0], agent.arrivals[-1], handle, cell, now.arrival, old_heading, old_cell),
        PickledObject("step_utils.speed_counter.SpeedCounter", state=speeds),
        PickledObject("step_utils.action_saver.ActionSaver", state={"saved_action": None}),
        PickledObject(
            "step_utils.state_machine.TrainStateMachine", state=states | {"next_state": None, "previous_state": None}
        ),
        PickledObject("step_utils.malfunction_handler.MalfunctionHandler", state=malfunctions),
        [list(map(_waypoint, group)) for group in agent.waypoints],
        *(list(agent.departures), list(agent.arrivals)),
        *(now.place if now.place and now.arrival else (None, None)),
    )
    return PickledObject("agent_utils.Agent", fields)


def _opcodes(value: Any) -> bytes:
    """Return a value's pickle opcodes.

    Containers are written here, since `pickle` refuses classes that it cannot import.
    """
    match value:
        case PickledObject(name, arguments, state, opcode):
            module, _, kind = name.rpartition(".")
            made = pickle.GLOBAL + f"flatland.envs.{module}\n{kind}\n".encode() + _opcodes(arguments) + opcode
            return made + _opcodes(state) + pickle.BUILD if state else made
        case dict():
            return _marked([each for pair in value.items() for each in pair]) + pickle.DICT
        case set():
            return pickle.EMPTY_SET + _marked(sorted(value)) + pickle.ADDITEMS
        case tuple():
            return _marked(value) + pickle.TUPLE
        case list() if not all(type(each) is int for each in value):
            return _marked(value) + pickle.LIST
    return pickle.dumps(value, 2)[2:-1]


def _marked(items: Any) -> bytes:
    return pickle.MARK + b"".join(map(_opcodes, items))

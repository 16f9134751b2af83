"""A world of many zones."""

import pytest
from helpers import step, write

import emurail
from emurail.laws.rail.laws import railway_of

ZONE = '''
ZONE z{number} {{
  MAP """
    ....┌────┐......
    ────┵────┶──────
  """
  STATION halt {{ PLATFORM 0,7  PLATFORM 1,7 }}
  EXIT {{ FROM 1,15  TO z{next}.1,0 }}
  TRAIN local {{ START 1,1  HEADING east  TARGET z{far}.halt  DEPART {depart}  PERIOD 90 }}

  ROOM hall {{ NAME "Hall {number}" }}
  EXIT {{ FROM hall  TO halt  NAME platform  BACK hall }}
  EXIT {{ FROM hall  TO z{next}.hall  NAME onward  BACK back  LENGTH 2 }}
  ELEMENT lamp {{ LOCATION hall }}
  ELEMENT porter {{ LOCATION hall  CAPACITY 1  CONTROL random }}
}}
'''


def write_ring(folder, zones):
    """Zones in a ring, joined by track and by foot. Each has the same labels, and a train to the second from it."""
    write(f"{folder}/world.emud", "WORLD { LAWS rail  REPEAT yes  BREAKDOWNS { RATE 1/300  SHORTEST 2  LONGEST 6 } }")
    for number in range(zones):
        text = ZONE.format(number=number, next=(number + 1) % zones, far=(number + 2) % zones, depart=number % 5)
        write(f"{folder}/z{number:04}/zone.emud", text)
    return folder


@pytest.mark.slow
def test_a_world_of_254_zones_loads_saves_and_resumes():
    simulation = step(emurail.load(write_ring("ring", 254)), 25)
    parts, fleet = simulation.world.parts, railway_of(simulation.world).fleet
    porters = [simulation.part(f"z{number}.porter") for number in range(254)]
    assert len(parts.zones) == 254 + 1  # And the void.
    assert sum(parts.zone(train.location) is not parts.zone(train) for train in fleet) > 200
    assert any(parts.zone(porter.held_by) is not parts.zone(porter) for porter in porters)

    simulation.save("save")
    resumed = emurail.load("save")
    assert resumed.digest() == simulation.digest()
    assert resumed.files() == simulation.files()
    assert step(resumed, 60).digest() == step(simulation, 60).digest()
    assert all(train.journeys for train in railway_of(resumed.world).fleet)

"""What the squares of a grid take from the grid, its legend and their own definitions."""

import pytest
from builder import EditedWorld
from helpers import Script, finish, load_text, resumes_alike, step, write

import emurail
from emurail.world.actions import Screen

YARD = """
WORLD { ENTRANCE 0,2 }
GRID { MAP "YY.F"  ATTRIBUTES { cost 5 }
  LEGEND { KEY "Y"  ATTRIBUTES { stand 1 } }
  LEGEND { KEY "F"  ATTRIBUTES { cost none } }
  SQUARE { AT 0,0  ATTRIBUTES { fence 1 } }
  SQUARE { AT 0,1  ATTRIBUTES { cost none  stand 2 } }
}
ELEMENT p { LOCATION 0,0 }
ACTION clear { SET (here.stand = none)  SET (here.cleared = true) }
"""
AT_FIRST = [{"cost": 5, "stand": 1, "fence": 1}, {"stand": 2}, {"cost": 5}, {}]

WAREHOUSE = '''
WORLD { PLAYER man  LIMIT 20 }
GRID {
  MAP """
      ####
    ###  #
    #@$ .#
    #* ###
    ####
  """
  LEGEND { KEY "#"  WALL yes }
  LEGEND { KEY " "  NAME "floor" }
  LEGEND { KEY "."  NAME "a goal"  ATTRIBUTES { goal yes } }
  LEGEND { KEY "*"  NAME "a goal"  ATTRIBUTES { goal yes }  HOLDS box }
  LEGEND { KEY "$"  HOLDS box }
  LEGEND { KEY "@"  HOLDS man }
}
TEMPLATE box { ATTRIBUTES { symbol "$" } }
ELEMENT man { }
ACTION push {
  LET (next = beyond(here, "east"))
  MOVE { WHAT (find(next, box))  TO (beyond(next, "east")) }
  MOVE { TO next }
  IF { THAT (count(all(box) where not it.location.goal) == 0)  END "it is solved" }
}
'''


def attributes(simulation):
    return [dict(square.attributes) for square in simulation.world.parts.rooms()]


def test_attributes_merge_from_grid_to_legend_to_square_and_none_removes_one():
    assert attributes(load_text(YARD)) == AT_FIRST
    assert attributes(load_text(YARD.replace("WORLD {", "WORLD { FORMAT 1"))) == AT_FIRST


def test_an_attribute_that_a_rule_removed_stays_removed_in_a_save():
    simulation = step(load_text(YARD, controller={"p": Script("clear")}), 1)
    simulation.save("save")
    resumed = emurail.load("save", controller={"p": Script()})
    assert attributes(resumed)[0] == {"cost": 5, "fence": 1, "cleared": True}
    assert resumed.digest() == simulation.digest()


class TestABuilder:
    @pytest.fixture
    def shop(self):
        shop = EditedWorld()
        write(shop.files / "world.emud", YARD)
        shop.simulation = emurail.load(shop.files)
        shop.ada_id = shop["p"].id
        return shop

    def test_adds_and_removes_attributes_of_one_square(self, shop):
        shop.edit("change 0,0 ATTRIBUTES { NO cost  NO fence  mud 1 }")
        shop.edit("change 0,2 ATTRIBUTES { NO cost }")
        assert attributes(shop.simulation) == [{"stand": 1, "mud": 1}, {"stand": 2}, {}, {}]

    def test_reloads_the_files_and_keeps_only_what_rules_have_changed(self, shop):
        shop.do("clear")
        shop.rewrite("cost 5", "cost 6", "fence 1", "fence 2")
        shop.edit("reload all")
        assert attributes(shop.simulation) == [{"cost": 6, "fence": 2, "cleared": True}, {"stand": 2}, {"cost": 6}, {}]


class TestAMapWithSpacesForFloor:
    def test_it_is_filled_up_to_a_rectangle_and_saved_whole(self):
        simulation = load_text(WAREHOUSE)
        assert [simulation.part(at).name for at in ("0,0", "2,3", "4,5")] == ["floor"] * 3
        assert simulation.part("man").location.label == "2,1"
        assert resumes_alike(simulation, 1)

    def test_it_is_played(self):
        simulation = load_text(WAREHOUSE, controller=Script("push", "push"))
        finish(simulation)
        assert (simulation.tick, simulation.ended) == (2, "it is solved")

    def test_squares_that_were_left_are_drawn_as_what_they_are(self):
        simulation = step(load_text(WAREHOUSE, controller=Script("push")), 1)
        simulation.world.remove(simulation.part("3,1").elements[0])
        assert simulation.world.picture(Screen())[3:5] == ["#   @ $ . #", "# .   # # #"]

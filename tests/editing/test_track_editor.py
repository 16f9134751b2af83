"""A builder lays and lifts track."""

import pytest
from builder import EditedWorld
from helpers import at

from emurail.errors import EmurailError
from emurail.world.actions import Action

LOOP = ["......┌───┐......", "╶─────┵───┶─────╴"]


@pytest.mark.parametrize(
    ("line", "drawn"),
    [
        ("lay 1,16 to 1,18 to 2,18", ["......┌───┐........", "╶─────┵───┶───────┐", "..................╵"]),
        ("lay 1,12 2,12 2,14 1,14", [LOOP[0], "╶─────┵───┶─┭─┮─╴", "............└─┘.."]),
        ("lay 1,4 to 1,3 to 2,3", [LOOP[0], "╶──┮──┵───┶─────╴", "...╵............."]),
        ("lay TRACK from 0, 3 to 2, 3", ["...╷..┌───┐......", "╶──┼──┵───┶─────╴", "...╵............."]),
        ("lay valley.1,3 ┵", ["...╷..┌───┐......", "╶──┵──┵───┶─────╴"]),
        ("lay 1,3 bridge", ["...╷..┌───┐......", "╶──╫──┵───┶─────╴", "...╵............."]),
        ("lift 0,8", ["......┌╴.╶┐......", LOOP[1]]),
        ("lift 1,6 to 0,6 to 0,10 to 1,10", [".................", "╶───────────────╴"]),
        ("lift 1,6 to 1,10", [LOOP[0], "╶─────┘...└─────╴"]),
    ],
)
def test_track_is_joined_and_mended_where_it_meets_other_track(line, drawn):
    shop = EditedWorld()
    shop.edit(line)
    assert shop.drawing() == drawn


def test_trains_under_way_keep_their_places_and_use_the_new_track():
    shop = EditedWorld(ticks=5)
    places = at(shop.simulation, "down"), at(shop.simulation, "up")
    shop.edit("lay 1,5 to 2,5 to 2,11 to 1,11")
    shop.edit("lift 1,6 to 0,6 to 0,10 to 1,10")
    assert (at(shop.simulation, "down"), at(shop.simulation, "up")) == places
    shop.step(60)
    assert shop.world.metrics()["arrived"] == 2


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("lift 1,15", "while up stands on it"),
        ("lift 1,1", "platform of Ashby"),
        ("lift 1,12", "cannot reach"),
        ("lift 5,5", "no track there"),
        ("lay 1,2 to 1,3", "there already"),
        ("lay 1,2 to 3,4", "such as 1,4"),
        ("lay 3,1 to 3,5 to 3,2", "double back"),
        ("lay 3,1 to 3,9999", "go up to 2499"),
        ("lay 1,3 x", "no tile"),
        ("lay 1,5 to 1,6 to 2,6", "No tile joins"),
    ],
)
def test_track_that_cannot_be_is_refused(line, told):
    shop = EditedWorld(ticks=5)
    with pytest.raises(EmurailError, match=told):
        shop.edit(line)


def test_track_is_not_lifted_where_a_train_would_lose_its_way():
    shop = EditedWorld()
    shop.edit("destroy up")
    shop.edit("change down CONTROL greedy")
    while at(shop.simulation, "down") != (1, 7):
        shop.step()
    shop.step()
    shop.edit("lift 1,9")  # It can turn at the new dead end, and again behind its start.
    with pytest.raises(EmurailError, match="down would have no way to Bürchfield"):
        shop.edit("lay 1,6 ┘")


def test_an_exit_joins_the_dead_ends_of_two_zones_and_they_close_when_it_goes():
    shop = EditedWorld(ticks=5)
    shop.edit("create ZONE moor")
    shop.edit("lay moor.0,0 to 0,4")
    shop.edit("create EXIT link { FROM 1,16  TO moor.0,0 }")
    shop.edit("change down TARGET moor.0,3")
    assert shop.drawing("moor") == ["────╴"]
    with pytest.raises(EmurailError, match="An exit joins 0,0"):
        shop.edit("lift moor.0,0")
    shop.edit("change down TARGET birch")
    assert "Closed the line at moor.0,0" in shop.edit("destroy link")
    assert (shop.drawing(), shop.drawing("moor")) == (LOOP, ["╶───╴"])


def test_lifting_track_moves_whoever_stands_beside_it_and_drops_its_repair():
    shop = EditedWorld()
    shop.edit("change 0,8 name The summit")
    shop.put(shop.ada, "0,7")
    shop.world.schedule(Action("failure", on=shop["0,9"].id, duration=9))
    shop.step()
    report = shop.edit("lift 0,7 to 0,9")
    assert shop.ada.held_by is shop["hall"]
    assert 'Dropped cell "The summit"' in report
    assert "Dropped the queued repair-track" in report

"""A described railway on a server: driving, dispatching and building by telnet, and resuming."""

import re

from live_server import enrol


def test_a_driver_stays_with_the_train_through_a_save_and_a_turnaround(serve):
    enrol(Root="operator")
    server = serve("branch", "--state", "state", "--paused", tick=0.001)
    driver, operator = server.visit("Ada"), server.sign_in("Root")
    driver.say("drive down 06:05", "Noted")
    operator.say("step", "paused at 06:00:10")
    driver.say("forward", "Noted")
    operator.say("step 20min", "paused at 06:20:10")
    driver.expect("You call at Moorside, platform 1, on time. You may leave at 06:17.")
    driver.say("map", r"@ +down-0605 \(you\).*Fenwick Quay, due 06:24")
    server.stop()

    server = serve("branch", "--state", "state", "--paused", tick=0.001)
    code = re.search(r"resume code is ([\w-]+)", driver.text)[1]
    driver, operator = server.connect(), server.sign_in("Root")
    operator.say("step", "paused at 06:20:20")
    driver.say(f"Ada\n{code}", "You still have down-0605. It was stopped")
    driver.say("forward", "Noted")
    operator.say("step 25min", "paused at 06:45:20")
    driver.expect("You have arrived at Fenwick Quay.*up-0639.*It is time to go")
    operator.say("delays", "up-0639, at least .* with Ada driving")


def test_a_dispatcher_overrides_the_planner_and_a_builder_extends_the_line(serve):
    enrol(Root="operator")
    server = serve("regional", "--state", "state", "--paused", tick=0.001)
    operator = server.sign_in("Root")
    operator.say("dispatch control", "Noted")
    operator.say("step", "Each obeys its controller")
    operator.say("siding stopper-down-0605 ferrybridge/2", "Noted")
    operator.say("step 25min", "paused at 06:25:10")
    operator.say("orders", "stopper-down-0605 +Saltmouth +siding Ferrybridge platform 2 +done")
    operator.say("status express-down-0612", "between Stanmoor and Oakley")
    operator.say('create STATION quay { NAME "The quay" }', "Created station")
    operator.say("create LINE harbour { FROM saltmouth TO quay LENGTH 2km SPEED 40km/h }", "Created line")
    operator.say("create SERVICE boat { FIRST 06:30 START saltmouth TARGET quay }", "Created service")
    operator.say("destroy express-up", r"Dropped a trip that no service has any more \(17 times\)")
    operator.say("hold boat", "Noted")
    operator.say("step 10min", "paused at 06:35:10")
    operator.say("auto boat", "Noted")
    operator.say("step 4min", "paused at 06:39:10")
    operator.say("status boat", "arrived at The quay at 06:38")
    operator.say("reload all", "Added.* express-up-0658")
    operator.say("why stopper-down-0605", "ordered")

"""What the process that commands are forked from does first: the imports and compiled code that most of them need."""

import gc

import typer.main

import emurail
import emurail.cli.reports
import emurail.server.app
import emurail.server.storage.startup
import emurail.web.http_server
from emurail.cli.app import app
from emurail.language.blueprint import Blueprint
from emurail.server.warmup import warm_up

typer.main.get_command(app)
emurail.load("wumpus").step()
warm_up(Blueprint.read("junction"), {})
simulation = emurail.load("first")
while not simulation.ended:
    simulation.step()
simulation.metrics()
del simulation
gc.collect()
gc.freeze()  # A fork's collections would otherwise go through all this, and copy its pages.

"""A builder in a running world, as the server would serve one."""

import shutil
from pathlib import Path

from helpers import LOOP, step

import emurail
from emurail.control import controller_registry
from emurail.editing import EditContext, definition, find_part, tools
from emurail.language.blueprint import Blueprint
from emurail.language.serializer import world_texts
from emurail.language.source_files import bundled_worlds
from emurail.world.parts import Element


class EditedWorld:
    """A copy of a world's files, running, with a visitor called Ada at its entrance."""

    def __init__(self, name="loop", ticks=0, **options):
        source = name if isinstance(name, Path) else LOOP if name == "loop" else bundled_worlds()[name]
        self.files = Path(shutil.copytree(source, "copy" if isinstance(name, Path) else name))
        self.simulation = emurail.load(self.files, **options)
        model = self.world.newcomer or Element(0)
        person = self.world.create(model, self.world.parts.void)
        person.name, person.visitor = "Ada", True
        person.make_container(8)
        if not self.world.player:
            self.world.parts.move(person, self.world.entrance or self.world.parts.rooms()[0])
        self.ada_id = person.id
        self.step(ticks)

    @property
    def world(self):
        return self.simulation.world

    @property
    def ada(self):
        return self.world.parts[self.ada_id]

    @property
    def here(self):
        locus = (self.world.player or self.ada).held_by
        return locus and locus.id

    def __getitem__(self, reference):
        return self.world.parts.find(reference)

    def find(self, said):
        return find_part(self.world, self.here, said)

    def examine(self, said):
        return definition(self.world, self.here, said)

    def step(self, ticks=1):
        step(self.simulation, ticks)

    def do(self, *lines):
        """Ada's commands, each given the time that it takes."""
        for line in lines:
            self.world.schedule(self.world.read(self.ada, line))
            self.step()
            while self.world.is_busy(self.ada):
                self.step()

    def put(self, element, place):
        part = self[place] if isinstance(place, str) else place
        self.world.parts.move(element, part.inside if isinstance(part, Element) else part)

    def edit(self, line):
        """Use a tool, see that the world is left as it was, and go on in the revised one."""
        verb, _, rest = line.partition(" ")
        (tool,) = (tool for tool in tools(self.world) if tool.verb == verb)
        before = world_texts(self.world)
        try:
            revision = tool.use(EditContext(self.world, self.here, self.files, controller_registry.registered()), rest)
        finally:
            assert world_texts(self.world) == before
        self.simulation = emurail.load(Blueprint.from_texts(revision.texts))
        return revision.report

    def rewrite(self, *changes, file="world.emud"):
        """Replace each old piece of text in one of the files by the one after it."""
        text = (self.files / file).read_text("utf-8")
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in text
            text = text.replace(old, new, 1)
        (self.files / file).write_text(text, "utf-8")

    def drawing(self, zone="valley"):
        return self.examine(zone).split('"""')[1].split()

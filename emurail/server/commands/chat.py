"""Commands for talking, which take no tick, and for taking or giving up the world's PLAYER."""

from emurail.laws.name_matching import name_key
from emurail.laws.text import table
from emurail.server.accounts.store import Role
from emurail.server.commands.definition import CommandContext, CommandGroup, visit_named
from emurail.server.connected_visitors import Visit
from emurail.world.actions import Refusal

TALKING = CommandGroup("talking", "A line that starts with ' or \" is say, and one that starts with : is emote.")
PLAYING = CommandGroup("playing", "One visitor plays, and the others watch.")


@TALKING.command("say WORDS", applies=lambda world: world.player)
def say(context: CommandContext, said: str) -> str:
    """Speak to everyone who is connected."""
    if not said:
        raise Refusal("Say what?")
    speech = f'{context.visit.name} says, "{said}"'
    context.tick_loop.served.tell_all(speech, but=context.visit)
    context.tick_loop.world.publish(speech)
    return f'You say, "{said}"'


@TALKING.command("emote DEED", "me", "pose")
def emote(context: CommandContext, said: str) -> str:
    """Show those in the same place what you do, as in: emote waves."""
    if not said:
        raise Refusal("Emote what? As in: emote waves.")
    # The star keeps an emote from passing for an event in the world.
    space = "" if said.startswith("'") else " "
    shown, place = f"* {context.visit.name}{space}{said}", context.element.held_by
    for visit in context.tick_loop.served.visits.present.values():
        if visit is not context.visit and visit.element.held_by is place:
            visit.tell(shown)
    return shown


@TALKING.command("tell NAME WORDS", "page", "whisper")
def tell(context: CommandContext, said: str) -> str:
    """Speak to one person, wherever they are."""
    return _tell(context, *visit_named(context, said))


def _tell(context: CommandContext, recipient: Visit, words: str) -> str:
    if not words:
        raise Refusal(f"Tell {recipient.name} what?")
    recipient.last_teller = context.visit.name
    recipient.tell(f'{context.visit.name} tells you, "{words}"')
    return f'You tell {recipient.name}, "{words}"'


@TALKING.command("reply WORDS")
def reply(context: CommandContext, said: str) -> str:
    """Answer whoever told you something last."""
    name = context.visit.last_teller
    if (recipient := context.tick_loop.served.visits.present.get(name_key(name))) is None:
        raise Refusal(f"{name} has gone." if name else "Nobody has told you anything.")
    return _tell(context, recipient, said)


@TALKING.command("who")
def who(context: CommandContext, said: str) -> str:
    """List the people who are connected, and those whose trains or seats wait for them."""
    sees_addresses = context.role is Role.OPERATOR
    rows = [
        [visit.name, _whereabouts(visit), str(visit.role or ""), visit.client.address if sees_addresses else ""]
        for visit in context.tick_loop.served.visits.present.values()
    ]
    visits = context.tick_loop.served.visits
    absent = (place for key, place in visits.kept.places.items() if key not in visits.present)
    rows += [[place.person.title, f"cut off, and still has {place.title}", "", ""] for place in absent]
    return "\n".join(table([["Who", "Where", "Role", "From"], *rows]))


def _whereabouts(visit: Visit) -> str:
    if visit.element is not visit.person:
        return "watching" if visit.is_watching else "playing"
    return visit.person.held_by.title if visit.person.held_by else "the void"


@PLAYING.command("play", applies=lambda world: world.player, slow=True)
async def play(context: CommandContext, said: str) -> str:
    """Take the player over, if nobody else has it."""
    await context.tick_loop.between_ticks(lambda: context.tick_loop.served.play(context.visit))
    return ""


@PLAYING.command("watch", applies=lambda world: world.player, slow=True)
async def watch(context: CommandContext, said: str) -> str:
    """Hand the player to its controller, and look on."""
    await context.tick_loop.between_ticks(lambda: context.tick_loop.served.watch(context.visit))
    return ""

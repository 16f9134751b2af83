"""Who gets in, as what, and what is kept for them."""

import csv
import io
import signal
import ssl
from pathlib import Path

import pytest
import trustme
from helpers import LOOP, command, write
from live_server import HALL, PASSWORD, enrol

from emurail.errors import EmurailError
from emurail.server.accounts import passwords
from emurail.server.accounts.class_list import read_roster
from emurail.server.accounts.store import Account, Accounts, Role, role_called

WILL_ECHO, WONT_ECHO = b"\xff\xfb\x01", b"\xff\xfc\x01"


def test_an_operator_is_made_from_the_command_line_and_never_by_being_first(hall):
    server = hall()
    first = server.visit("First")
    first.say("pause", "pause is for operators")
    first.say("dig north", "dig is for builders")
    first.say("register", "New password: ")
    first.say(f"{PASSWORD}\n{PASSWORD}\npause", "is yours now.*pause is for operators")
    assert command("accounts", "add", "Tess", "--role", "operator", "--state", "state", typed=PASSWORD).returncode == 0
    tess = server.sign_in("tess")
    tess.say("role First operator", "only from the command line")
    first.say("save", "save is for operators")
    command("accounts", "role", "Tess", "visitor", "--state", "state")
    tess.say("pause", "pause is for operators")
    command("accounts", "remove", "First", "--state", "state")
    enrol(First="operator")
    first.say("pause", "has been removed")
    server.connect().say(f"connect first {PASSWORD}", "You are an operator")


def test_a_password_is_hidden_while_typed_and_is_in_no_file_or_log(hall):
    enrol(Ada="operator")
    server = hall("--record", "state/term.jsonl")
    server.connect().say(f"connect Adda {PASSWORD.split()[0]}", "do not match")
    ada = server.sign_in("Ada")
    assert ada.raw.index(WILL_ECHO) < ada.raw.index(b"Password: ") < ada.raw.index(WONT_ECHO)
    ada.say("password another secret", "Type password alone")
    ada.say(f"password\n{PASSWORD}\nanother secret\nanother secret\nsave", "is changed.*Saved")
    server.sign_in("Ada", "another secret")
    server.stop()
    kept = b"".join(path.read_bytes() for path in Path("state").rglob("*") if path.is_file())
    assert b"$argon2id$" in Path("state/accounts.sqlite").read_bytes() and kept.count(b"$argon2id$") <= 2
    assert not any(word in kept + server.log.encode() + ada.raw for word in (b"points", b"another"))
    assert Path("state/accounts.sqlite").stat().st_mode & 0o077 == 0


def test_guesses_are_throttled_across_connections_until_an_operator_steps_in(hall):
    enrol(Ada="visitor", Tess="operator")
    server = hall()
    first = server.connect()
    first.say("Ada\nguess one\nAda\nguess two\nAda\nguess three")
    assert first.rest().count("do not match") == 3
    server.connect().say(f"Ada\nfour\nAda\nfive\nAda\n{PASSWORD}", r"too many tries\. Try again in \d+ seconds")
    password = server.sign_in("Tess").say("newpassword ada", r"now: \S+\s").split()[-1]
    server.sign_in("Ada", password)


def test_guests_come_in_by_default_only_where_the_server_listens_on_loopback(hall):
    server = hall("--host", "0.0.0.0", "--allow-plaintext")
    server.await_log("Nobody can come in yet(?s:.*)unencrypted")
    ada = server.connect()
    ada.say("Ada", "Password: ")
    ada.say("anything at all", "do not match")
    server.stop()
    hall("--no-guests").connect().say("Ada", "Password: ")


def test_no_guest_can_pass_for_an_account(hall):
    enrol(Ada="visitor")
    server = hall()
    for name in ("ADA", "A\u200bda", "Ａda"):
        server.connect().say(name, "Password: ")


def test_an_account_finds_its_place_things_and_settings_again_even_after_a_crash(hall):
    enrol(Ada="visitor")
    server = hall()
    ada, bob = server.sign_in("Ada"), server.visit("Bob")
    ada.say("alias s say\ntake lamp\nnorth\nquit", "Goodbye")
    bob.say("north", "The yard")
    assert "Ada" not in bob.say("look", "Exits")
    server.stop(signal.SIGKILL)
    hall().sign_in("Ada").say("look\ni\ns hello", 'The yard.*You carry a lamp.*You say, "hello"')


def test_a_guest_who_is_cut_off_is_waited_for_and_then_leaves_their_things(hall):
    enrol(Tess="operator")
    server = hall("--paused")
    tess = server.sign_in("Tess")
    for ticks, carried in ((1, "nothing"), (500, "a lamp"), (601, "nothing")):
        ada = server.visit("Ada")
        ada.say("i\ntake lamp", f"You carry {carried}") if ticks == 1 else ada.say("i", "You carry a lamp")
        tess.say("step", "paused at")
        ada.socket.close()
        tess.expect("Ada goes home")
        tess.say(f"step {ticks}", r"paused at tick \d+")
    tess.say("look", "You see a lamp")


def test_a_driver_who_is_cut_off_gets_the_train_back_and_a_second_connection_replaces_the_first(serve):
    enrol(Ada="visitor")
    server = serve(LOOP, "--state", "state")
    ada = server.sign_in("Ada")
    ada.say("drive down", "The cab of down")
    again = server.sign_in("Ada")
    assert "signed in from elsewhere" in ada.rest()
    again.say("trains", r"down [^\n]* Ada ")
    again.socket.close()
    server.await_log("Ada has gone")
    server.sign_in("Ada").say("trains", r"down [^\n]* Ada ")


def test_tls(hall):
    authority = trustme.CA()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path("both.pem")
    enrol(Ada="visitor")
    client, context = hall("--tls-cert", "both.pem").connect(), ssl.create_default_context()
    authority.configure_trust(context)
    client.socket = context.wrap_socket(client.socket, server_hostname="127.0.0.1")
    client.say(f"Ada\n{PASSWORD}\nlook\nquit", "Welcome, Ada.*The hall.*Goodbye")
    assert "TLS cannot be set up from hall.emud" in command("serve", "hall.emud", "--tls-cert", "hall.emud").stderr


def test_settings_come_from_a_yaml_file_and_flags_win(serve):
    write("term/hall.emud", HALL)
    text = "\ufeffworld: hall.emud\r\nState: here\r\nguests: no\r\nsave_every: 0\r\ntick: 9\r\nset:\r\n  name: Aula\r\n"
    enrol("term/here", Tess="operator")
    server = serve("--config", write("term/server.yaml", text), tick=5)
    server.connect().say("Bob", "Aula.*Password: ")
    server.sign_in("Tess").say("pace", "5 seconds")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("prot: 1", "s.yaml:1: there is no setting called prot. Did you mean port?"),
        ("tick: 1\nport: many", "s.yaml:2: port: "),
        ("port: 1\nport: 2", "s.yaml:2: port is given twice"),
        ("port:4000", "s.yaml:1: write one setting to a line"),
        ("set:\n\tlimit: 3\n  seed: 1", "s.yaml:3: tabs and spaces are mixed"),
        ("host: !!python/object/apply:os.getcwd []", "s.yaml:1: a single value belongs here"),
    ],
)
def test_a_mistake_in_the_settings_is_named_with_its_line(text, message):
    done = command("serve", "--config", write("s.yaml", text))
    assert done.returncode == 1 and message in done.stderr


@pytest.mark.parametrize(
    "data",
    [
        "name,password,role\nZoë Ng,,builder\nBob,a long secret,\n",
        '\ufeffE-mail;Role; Name ;PASSWORD\r\nz@x;Builder;"Zoe\u0308 Ng";\r\n;;;\r\nb@x;;Bob ;a long secret',
        "username\tname\tpassword\trole\rZoë Ng\tZ\t\tbuilder\rBob\tB\ta long secret\r",
        "\ufeffsep=;\r\nname;password;role\r\nZoë Ng;;builder\r\nBob;a long secret;\r\n",
        'Class "7b, autumn, room 4\n# Exported: today\n;;\n"Name";Password;Role\nZoë Ng;;builder\nBob;a long secret',
    ],
)
def test_a_class_list_is_read_as_spreadsheets_save_it(data):
    Path("class.csv").write_bytes(data.encode())
    pupils = [("Zoë Ng", Role.BUILDER, ""), ("Bob", Role.VISITOR, "a long secret")]
    assert read_roster(Path("class.csv"), Role.BUILDER) == pupils


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"Ada\nBob\n", "class.csv:1: a line above the names must name the columns"),
        (b"Class 7\n\nname,pasword\nAda,a long secret", "class.csv:3: the column pasword"),
        (b"sep=;\nname;role\nAda;\nBob;pupil", "class.csv:4: There is no role called pupil"),
        (b"Group A\nname\nAda\nGroup B\nname\nBob", "class.csv:5: It names the columns, as line 2 does"),
        (b"name,pasword\nAda,a long secret", "class.csv:1: the column pasword would be passed over"),
        (b"Ada,visitor\nname,role\nBob,visitor", "class.csv:1: this looks like a pupil"),
        (b"Ada\nBob\nname\nZed", "class.csv:2: this looks like a pupil"),
        (b"name\nAda\nada\n", "class.csv:3: ada is on line 2 too"),
        (
            b"name,password\nAda,short\nNg, Zoe,a long secret",
            "(?s)class.csv:2: A password.*class.csv:3: It has more cells",
        ),
        (b"name,role\nAda,operator", "only from the command line"),
        ("name\nZoë".encode("cp1252"), "not in UTF-8"),
    ],
)
def test_a_mistake_in_a_class_list_is_named_with_its_line(data, message):
    Path("class.csv").write_bytes(data)
    with pytest.raises(EmurailError, match=message):
        read_roster(Path("class.csv"), Role.BUILDER)


def test_accounts_are_made_from_a_class_list_while_the_server_runs(hall):
    server = hall()
    write("class.csv", f"name,role,password\nTess,operator,{PASSWORD}\nAda,,")
    printed = command("accounts", "import", "class.csv", "--state", "state").stdout
    (ada,) = csv.DictReader(io.StringIO(printed.removeprefix("\ufeff")))
    server.sign_in(ada["name"], ada["password"])
    write("state/more.csv", "name\nAda\nBob")
    tess = server.sign_in("Tess")
    tess.say("enrol ../class.csv", "only the name of a file")
    password = tess.say("enrol more.csv", "1 account made. Known already: Ada").split("Bob")[1].split()[0]
    server.sign_in("Bob", password)


def test_connect_keeps_the_spaces_in_a_password(hall):
    Accounts(Path("state")).add(Account("Ada", role_called("visitor"), passwords.hashed("two  spaces")))
    hall().connect().say("connect Ada two  spaces", "Welcome")

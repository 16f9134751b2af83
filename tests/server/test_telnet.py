"""Telnet as its RFCs have it, byte by byte."""

import shutil
import socket
import time
import zlib

import pexpect
import pytest
from live_server import NEGOTIATION, PASSWORD, enrol
from telnetlib3.telopt import (
    ACCEPTED,
    AYT,
    CHARSET,
    CMD_EOR,
    DM,
    DO,
    DONT,
    EC,
    ECHO,
    EL,
    EOR,
    GA,
    GMCP,
    IAC,
    LINEMODE,
    MCCP3_COMPRESS,
    MSSP,
    MXP,
    NAWS,
    REJECTED,
    REQUEST,
    SB,
    SE,
    SGA,
    STATUS,
    TM,
    TSPEED,
    TTYPE,
    WILL,
    WONT,
)


def sub(*parts):
    return b"".join([IAC, SB, *parts, IAC, SE])


def answers(client, data):
    """The telnet commands that the server sends for these bytes."""
    start = len(client.raw)
    client.socket.sendall(data)
    client.say("i", "You carry nothing.\r\n> ")
    return [each for each in NEGOTIATION.findall(client.raw[start:]) if each not in (IAC + GA, IAC + CMD_EOR)]


@pytest.fixture
def ada(hall):
    client = hall().visit("Ada")
    answers(client, IAC + WONT + TTYPE)
    return client


def test_what_the_server_does_not_do_is_refused_each_time(ada):
    for option in (ECHO, SGA, MSSP, MXP, b"c") * 2:
        assert answers(ada, IAC + DO + option) == [IAC + WONT + option]
    for option in (ECHO, LINEMODE, STATUS, TM, TSPEED, b"c") * 2:
        assert answers(ada, IAC + WILL + option) == [IAC + DONT + option]
    ada.socket.sendall(sub(MCCP3_COMPRESS) + zlib.compress(b"quit\r\n", 9) + b"\r\n")
    ada.say("look", "The hall")


def test_a_change_is_acknowledged_and_what_holds_already_is_not(ada):
    assert answers(ada, IAC + WILL + NAWS + sub(NAWS, b"\0\x1e\0\x14")) == []
    assert answers(ada, IAC + WILL + NAWS) == []
    assert answers(ada, (IAC + WONT + NAWS) * 2) == [IAC + DONT + NAWS]
    ada.say("look", "A long room with a floor of black and white tiles")
    assert answers(ada, (IAC + WILL + TTYPE) * 2) == [IAC + DO + TTYPE, sub(TTYPE, b"\1")]


def test_gmcp_that_is_turned_on_again_starts_from_the_beginning(ada):
    for _ in range(2):
        start = len(ada.raw)
        ada.socket.sendall(IAC + DO + GMCP)
        ada.say("wait\nwait", "You wait.*You wait.*> ")
        assert b"Char.Name" in ada.raw[start:]
        assert answers(ada, (IAC + DONT + GMCP) * 2) == [IAC + WONT + GMCP]


def test_typing_is_shown_again_after_a_password_that_was_typed_ahead(hall):
    enrol(Ada="visitor")
    ada = hall().connect()
    ada.say(f"Ada\r\n{PASSWORD}", "Welcome.*> ")
    assert IAC + WILL + ECHO not in answers(ada, IAC + DO + ECHO + IAC + DONT + ECHO)


def test_a_client_may_ask_for_a_charset(ada):
    answers(ada, IAC + WILL + CHARSET + IAC + DO + CHARSET + sub(CHARSET, REJECTED))
    assert answers(ada, sub(CHARSET, REQUEST, b";KOI8-R")) == [sub(CHARSET, REJECTED)]
    assert answers(ada, sub(CHARSET, REQUEST, b";KOI8-R;iso-8859-1")) == [sub(CHARSET, ACCEPTED, b"iso-8859-1")]
    ada.socket.sendall(b"say \xe9\xff\xff\r\n")
    ada.expect("You say.*> ")
    assert b'"\xe9\xff\xff"' in ada.raw


def test_charsets_are_offered_only_once_the_client_has_said_do(ada):
    assert not [each for each in answers(ada, IAC + WILL + CHARSET) if each.startswith(IAC + SB)]
    (request,) = answers(ada, IAC + DO + CHARSET)
    assert request.startswith(IAC + SB + CHARSET + REQUEST + b" UTF-8")


@pytest.mark.parametrize(("answer", "marker"), [(DO, CMD_EOR), (DONT, GA)])
def test_prompts_and_nothing_else_end_with_the_negotiated_marker(ada, answer, marker):
    assert IAC + WILL + EOR in ada.raw
    answers(ada, IAC + answer + EOR)
    start = len(ada.raw)
    ada.say("wait", "You wait.*> ")
    ada.say("quit", "Goodbye")
    *marked, rest = ada.raw[start:].split(IAC + marker)
    assert marked and all(each.endswith(b"> ") for each in marked[start > 0 :]) and b"> " not in rest
    assert ada.raw[start:].count(IAC) == len(marked)


def test_a_client_that_speaks_no_telnet_gets_no_markers(hall):
    assert IAC + GA not in hall().visit("Ada").raw


@pytest.mark.parametrize("size", [b"\0\xff\0\x18", b"\0\xff\0\xff", b"\0\xff\xff\0\xff\xff"])
@pytest.mark.parametrize("split", [0, 1, 4, 7, 8])
def test_a_window_size_of_255_is_taken_escaped_or_not(ada, size, split):
    answers(ada, IAC + WILL + NAWS)
    ada.socket.sendall(sub(NAWS, size)[:split])
    time.sleep(0.02)
    answers(ada, sub(NAWS, size)[split:])
    ada.say("width", "The width is 255")


def test_the_keys_of_the_virtual_terminal_work(ada):
    answers(ada, b"x" + IAC + EC)
    answers(ada, b"xyz" + IAC + EL)
    ada.socket.send(IAC, socket.MSG_OOB)
    answers(ada, DM)
    ada.socket.sendall(IAC + AYT)
    ada.expect("The server is here.\r\n> ")


@pytest.mark.skipif(not shutil.which("telnet"), reason="there is no telnet client here")
def test_a_telnet_that_negotiates_first_as_on_port_23_still_edits_its_lines(hall):
    with pexpect.spawn(f"telnet -- 127.0.0.1 -{hall().port}", timeout=60) as telnet:
        telnet.expect("What is your name")
        telnet.sendline("Ada")
        telnet.expect("Welcome.*> ")
        telnet.send("ix\x7f\r")
        telnet.expect("You carry")
        assert telnet.before.endswith(b"\r\n")

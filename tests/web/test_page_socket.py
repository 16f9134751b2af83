import asyncio
import http.client
import re
import socket
import ssl
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp
import pytest
import trustme
from browser import Socket, watching
from helpers import command, line, train, write
from live_server import PASSWORD, PATIENCE, enrol

from emurail.views.page_frames import encode
from emurail.web.http_server import HttpServer
from emurail.web.page_connections import OpenPages
from emurail.world.world import World


@pytest.fixture
def look():
    sockets = []

    def connect(address, **options):
        sockets.append(Socket(address, **options))
        return sockets[-1].until(lambda: sockets[-1].scene)

    yield connect
    for each in sockets:
        each.close()


def status_for(address, path="/", **headers):
    connection = http.client.HTTPConnection(urlsplit(address).netloc)
    try:
        connection.request("GET", path, headers=headers)
        return connection.getresponse().status
    finally:
        connection.close()


def sign_in(page, name):
    page.say(name, "Password")
    page.say(PASSWORD, "Welcome")
    return page


def test_other_origins_and_unknown_hosts_are_refused(hall, look):
    address = hall("--web-name", "Rail.Example").address
    port = urlsplit(address).port
    assert address == f"http://127.0.0.1:{port}/"
    for host in (f"localhost:{port}", "localhost:9", "rail.example", f"[::1]:{port}"):
        assert status_for(address, Host=host) == 200
    for host in ("evil.example", f"localhost.evil.example:{port}", "evil.example@localhost", "10.1.2.3", "[", ""):
        assert status_for(address, Host=host) == status_for(address, "/socket", Host=host) == 403
    for origin in ("http://evil.example", "null", f"http://127.0.0.1:{port + 1}", f"{address[:-1]}.evil.example"):
        with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
            look(address, origin=origin)
    assert look(address, origin=address[:-1]).scene["status"]["name"] == "Hall"


def test_only_an_operator_sees_the_breakdowns_to_come(serve, look):
    enrol(Root="operator", Bob="builder")
    address = serve("first", "--state", "state", "--paused").address
    onlooker, builder, operator = look(address), sign_in(look(address), "Bob"), sign_in(look(address), "Root")
    operator.until(lambda: "Red breaks down for 4 ticks" in operator.queue)
    operator.say("step 10", "ick 10")
    for page in (onlooker, builder):
        page.until(lambda page=page: page.tick == 10)
        assert page.queue == ["Red is repaired"] and "breaks down for" not in encode(page.messages)
    builder.say("pause", "operator")
    operator.say("quit", "Goodbye")


def test_without_guests_nothing_is_seen_before_signing_in(hall, look):
    enrol(Ada="visitor")
    page = look(hall("--no-guests").address)
    page.send(pick=1)
    page.say("Ada", "Password")
    page.say("a wrong one", "do not match")
    assert "lamp" not in encode(page.messages) and "sheets" not in page.scene
    sign_in(page, "Ada").until(lambda: page.scene.get("sheets"))
    page.say("quit", "Goodbye")
    page.until(lambda: not page.scene["sheets"])


def test_the_console_has_the_limits_of_telnet(hall, look):
    server = hall("--rate", 1, "--connections", 2)
    server.visit("Bob")
    page, other = look(server.address), look(server.address)
    page.say("Bob", "is here already")
    page.say("Ada", "Welcome")
    other.say("Cy", "no more connections")
    page.say("x" * 2001, "more than 2,000 characters")
    for _ in range(12):
        page.send(line="look")
    page.say("look", "more than 1 commands a second")


def test_requests_of_the_wrong_kind_do_no_harm(hall, look):
    server = hall()
    page = look(server.address)
    for request in ({"pick": -1}, {"pick": "a"}, {"pick": 10**30}, {"pick": 12345}, {"line": 5}, {"pause": True}):
        page.send(**request)
    for claim in (5, [], {"name": 1, "token": "a"}, {"name": "Ada"}):
        page.send(resume=claim)
    page.send(line="\ud800", columns=[])
    page.say("Ada", "Welcome")
    assert not page.scene["status"]["is_paused"] and page.details == {}


@pytest.mark.parametrize("token", ["", "\ud800", "x" * 50_000], ids=["empty", "no text", "long"])
def test_a_wrong_resume_token_is_an_ordinary_sign_in(hall, look, token):
    enrol(Ada="operator")
    server = hall()
    server.sign_in("Ada"), server.visit("Bob")
    for name, answer in (("Ada", "Password"), ("Bob", "here already"), ("Cy", "Welcome, Cy"), ("?!", "A name has")):
        page = look(server.address)
        page.send(resume={"name": name, "token": token})
        page.until(lambda page=page, answer=answer: answer in page.text + page.prompt)


@contextmanager
def deaf_page(address):
    parts = urlsplit(address)
    with socket.create_connection((parts.hostname, parts.port)) as deaf:
        headers = f"Host: {parts.netloc}\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13"
        deaf.sendall(f"GET /socket HTTP/1.1\r\n{headers}\r\nSec-WebSocket-Key: {'A' * 22}==\r\n\r\n".encode())
        deaf.setblocking(False)
        yield deaf


def test_a_page_that_stops_reading_misses_frames_and_holds_nothing_up():
    """The frames come to far more than a system buffers for a socket. One page wakes up, and one never does."""
    frames, size, world, gallery = 64, 2**20, World(), OpenPages()

    def show(number):
        gallery.show(world, note=f"<{number}>".ljust(size))

    async def numbers_read_by(deaf):
        numbers, tail = [], b""
        while frames not in numbers:
            data = await asyncio.get_running_loop().sock_recv(deaf, size)
            assert data
            numbers += map(int, re.findall(rb'"note":"<(\d+)>', tail + data))
            tail = data[-16:]
        return sorted(set(numbers))

    async def run():
        site = HttpServer(gallery)
        await site.open(0)
        with deaf_page(site.address) as waking, deaf_page(site.address):
            async with aiohttp.ClientSession() as client, client.ws_connect(f"{site.address}socket") as lively:
                while len(gallery.pages) < 3:
                    await asyncio.sleep(0.01)
                for number in range(1, frames + 1):
                    show(number)
                    while f'"note":"<{number}>' not in await lively.receive_str():
                        pass
            *buffered, newest = await numbers_read_by(waking)
            await site.close()
        return buffered, newest

    buffered, newest = asyncio.run(asyncio.wait_for(run(), PATIENCE))
    assert buffered == list(range(1, len(buffered) + 1)) and len(buffered) < frames / 2 and newest == frames


def test_a_page_that_answers_no_ping_is_closed(monkeypatch):
    monkeypatch.setattr("emurail.web.http_server.HEARTBEAT", 0.5)

    async def run():
        site = HttpServer(pages := OpenPages())
        await site.open(0)
        with deaf_page(site.address):
            await pages.is_visited.wait()
            while pages.pages:
                await asyncio.sleep(0.01)
            await site.close()

    asyncio.run(asyncio.wait_for(run(), PATIENCE))


def test_speech_is_among_the_events_where_people_have_no_bodies(serve, look):
    page = look(serve("wumpus").address)
    page.say("Ada", "Welcome")
    page.say("say mind the pit", "You say")
    page.until(lambda: 'Ada says, "mind the pit"' in [row[1] for row in page.scene.get("news", {}).values()])


def test_the_page_follows_a_builders_edit(hall, look):
    enrol(Bob="builder")
    page = sign_in(look(hall().address), "Bob")
    page.until(lambda: page.you and page.you["keys"] == {"north": "go north"})
    page.say("dig east The boot room", "boot room")
    page.until(lambda: "The boot room" in encode(page.scene["sheets"]))


def test_with_a_certificate_the_page_speaks_tls(hall, look):
    authority, context = trustme.CA(), ssl.create_default_context()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path("cert.pem")
    authority.configure_trust(context)
    address = hall("--tls-cert", "cert.pem").address
    assert address.startswith("https://") and look(address, ssl=context).tick >= 0


def test_a_port_that_is_taken_is_named_and_the_page_can_be_left_out(hall):
    port = urlsplit(hall().address).port
    refused = command("serve", "hall.emud", "--port", 0, "--web-port", port, "--state", "other")
    assert refused.returncode == 1 and f"cannot be served on 127.0.0.1 port {port}" in refused.stderr
    plain = hall("--no-web", "--state", "other")
    assert plain.port and "http" not in plain.log


def test_a_watched_run_can_be_paused_and_stepped_and_ends_as_it_would_unwatched(look):
    with watching("run", "first", "--pace", 1, "--json") as (process, address):
        page = Socket(address)
        page.send(pause=True)
        tick = page.until(lambda: page.scene.get("status", {}).get("is_paused")).tick
        page.send(step=True)
        assert page.until(lambda: page.tick != tick).tick == tick + 1
        page.send(pause=False, pace=0.001)
        page.until(lambda: page.scene["status"]["note"] == "Every train has arrived")
        assert "Red breaks down at 1,5 for 4 ticks." in encode(page.scene["news"])
        page.close()
        assert process.communicate()[0] == command("run", "first", "--json").stdout and process.returncode == 0
    assert command("run", "first", "--pace", 1).returncode == 2


def test_a_students_planner_can_be_watched():
    assert command("generate", "--level", 0, "--tests", 1, "--out", "cases").returncode == 0
    words = "course", "reference", "-q", 3, "cases", "--json"
    with watching(*words, "--pace", 0.04) as (process, address):
        page = Socket(address)
        page.until(lambda: any(each[3] == "train" for each in page.scene.get("figures 0", {}).values()))
        page.send(pace=0.001)
        page.until(lambda: page.scene["status"]["note"] == "Every train has arrived")
        assert "final cost" in encode(page.scene["status"]["boards"])
        page.close()
        assert process.communicate()[0] == command(*words).stdout


def test_show_draws_again_at_each_save_and_marks_what_is_wrong(look):
    good = line(train("a", "0,1", "0,10"), world='NAME "Before"')
    write("my world/world.emud", good)
    with watching("show", "my world", "--out", "map.svg") as (process, address):
        page = look(address)
        assert page.until(lambda: page.scene["status"]["name"] == "Before").scene["status"]["note"] == "No problems"
        write("my world/world.emud", good.replace("╶───", "╶─┐─"))
        page.until(
            lambda: "problem" in page.scene["status"]["note"] and "leads nowhere" in encode(page.scene["boards"])
        )
        assert page.scene["figures 0"]["problem 0,2 in world.emud"][:4] == [2.5, 0.5, 0, "halo"]
        assert "Problem 1" in Path("map.svg").read_text()
        write("my world/world.emud", good.replace("Before", "After"))
        page.until(lambda: page.scene["status"]["name"] == "After")
        assert "leads nowhere" not in encode(page.scene["boards"]) and "After" in Path("map.svg").read_text()
        assert process.poll() is None

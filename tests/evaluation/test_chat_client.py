"""The client retries, adapts and gives up as the API's documents say, and keeps the key to itself."""

import base64
import ssl
import time
from email.utils import formatdate

import pytest
import trustme
from chat_server import DROP, HANG, TRICKLE, ChatServer, Response, completion, error

from emurail import EmurailError
from emurail.evaluation.chat_client import ChatClient, ContextOverflow, ServerError
from emurail.evaluation.endpoint import Endpoint

KEY = "sk-test-4fJ9x2Lq8Zr7Vb1Nc5Md3Tg6"
HELLO = [{"role": "user", "content": "Hello there."}]

pytestmark = pytest.mark.usefixtures("server", "waits")


def client(url, timeout=30, retries=3, report=lambda line: None):
    return ChatClient(
        Endpoint(url), "toy", reply_tokens=50, temperature=0, timeout=timeout, retries=retries, report=report
    )


@pytest.mark.parametrize(
    "failure",
    [
        *(error(status) for status in (408, 409, 429, 500, 502, 503, 529)),
        error(400, headers={"x-should-retry": "true"}),
        error(200),
        error(503, "failed to allocate context size 8192, try again"),
        Response(DROP),
        Response(body="<html>Bad gateway</html>"),
        Response(body='{"choices": [{"message": {"content": "for', headers={"Content-Length": 500}),
        Response(body="[" * 100_000),
        Response(body={"choices": []}),
        Response(body={"choices": [{"message": None}]}),
        completion(7),
        completion("forw", "error"),
    ],
)
def test_a_passing_failure_is_retried(server, waits, failure):
    server.script = [failure, "left"]
    assert client(server.url).reply(HELLO).text == "left"
    assert len(waits) == 1 and server.requests[0] == server.requests[1]


@pytest.mark.parametrize("failure", [HANG, TRICKLE])
def test_a_request_times_out(server, failure):
    server.model = lambda request: Response(failure)
    lines = []
    with pytest.raises(ServerError, match=r"did not answer within 0\.1 s"):
        client(server.url, timeout=0.1, retries=1, report=lines.append).reply(HELLO)
    assert len(lines) == 1 and "Retry 1 of 1" in lines[0]


def test_the_backoff_doubles_with_jitter_up_to_a_minute(server, waits):
    server.model = lambda request: error(503, "Overloaded")
    with pytest.raises(ServerError, match=r"answered 503: Overloaded.*attempt 9"):
        client(server.url, retries=8).reply(HELLO)
    assert all(0.75 * most <= wait < most for wait, most in zip(waits, (1, 2, 4, 8, 16, 32, 60, 60), strict=True))
    assert waits[-1] != waits[-2] and len(server.requests) == 9


def test_the_wait_that_the_server_asks_for_is_kept(server, waits):
    headers = [
        {"Retry-After": "nan"},
        {"Retry-After": "7"},
        {"Retry-After": "7", "retry-after-ms": "250"},
        {"Retry-After": formatdate(time.time() + 100, usegmt=True)},
    ]
    server.script = [error(429, headers=each, code="rate_limit_exceeded") for each in headers]
    client(server.url, retries=4).reply(HELLO)
    assert 0.75 <= waits[0] <= 1 and waits[1:3] == [7, 0.25] and 70 < waits[3] <= 100


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        (error(400, "Bad role"), "answered 400: Bad role"),
        (error(401), "Check the key"),
        (error(404), "ends in /v1"),
        (error(429, type="insufficient_quota"), "quota is used up"),
        (error(429, code="project_spend_limit_exceeded"), "quota is used up"),
        (error(429, headers={"Retry-After": "3600"}), "a wait of 3,600 seconds"),
        (error(500, headers={"x-should-retry": "false"}), "answered 500"),
        (Response(body=" " * (9 << 20)), "more than 8 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_lasting_failure_is_not_retried(server, waits, failure, message):
    server.script = [failure]
    with pytest.raises(ServerError, match=message):
        client(server.url).reply(HELLO)
    assert waits == [] and len(server.requests) == 1


@pytest.mark.parametrize(
    "failure",
    [
        error(400, "Your input is too big", code="context_length_exceeded"),
        error(500, "the request exceeds the available context size", type="exceed_context_size_error"),
        Response(400, {"message": "This model's maximum context length is 16384 tokens. Lower max_tokens."}),
        Response(413, "Too large"),
    ],
)
def test_an_overflow_of_the_context_is_recognised(server, failure):
    server.script = [failure]
    with pytest.raises(ContextOverflow):
        client(server.url).reply(HELLO)


def test_options_that_the_server_rejects_are_replaced_once(server, waits):
    def reasoning_model(request):
        if "max_tokens" in request:
            return error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        return error(400, "Unsupported value: 'temperature' does not support 0") if "temperature" in request else "left"

    server.model, asker = reasoning_model, client(server.url)
    assert asker.reply(HELLO).temperature is None and asker.reply(HELLO).text == "left"
    assert server.requests[2:] == [{"model": "toy", "max_completion_tokens": 50, "messages": HELLO}] * 2
    assert waits == []


def test_a_reply_is_never_left_unlimited(server):
    server.model = lambda request: error(400, "Neither max_tokens nor max_completion_tokens is supported")
    with pytest.raises(ServerError, match="Neither"):
        client(server.url).reply(HELLO)
    assert all({"max_tokens", "max_completion_tokens"} & request.keys() for request in server.requests)


def test_the_forms_of_a_completion_are_read(server):
    parts = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "left"}]
    server.script = [completion(None, "length"), completion(None, refusal="No."), completion(parts, None)]
    replies = [client(server.url).reply(HELLO) for _ in range(3)]
    assert [(each.text, each.finish_reason) for each in replies] == [("", "length"), ("No.", "refusal"), ("left", "")]
    assert (replies[0].prompt_tokens, replies[0].reply_tokens, replies[0].is_estimate) == (100, 10, False)


@pytest.mark.parametrize("usage", [None, (0, 0), (None, 3), (-5, 3), ("9", 3)])
def test_tokens_that_the_server_does_not_count_are_estimated(server, usage):
    server.script = [completion("forward", usage=usage)]
    reply = client(server.url).reply(HELLO)
    assert reply.is_estimate and reply.prompt_tokens > 0 and reply.reply_tokens > 0


def test_the_key_is_sent_only_if_there_is_one(server, monkeypatch):
    client(server.url + "/").reply(HELLO)
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\n")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/chat/completions")
    client(None).reply(HELLO)
    assert [each["Authorization"] for each in server.headers] == [None, f"Bearer {KEY}"]
    assert server.paths == ["/v1/chat/completions"] * 2


def test_neither_a_redirect_nor_a_proxy_is_followed(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ChatServer() as other:
        monkeypatch.setenv("http_proxy", other.url)
        monkeypatch.setenv("no_proxy", "")
        server.script = [Response(307, headers={"Location": f"{other.url}/chat/completions"})]
        with pytest.raises(ServerError, match="redirects"):
            client(server.url).reply(HELLO)
        assert other.requests == []


def test_https_needs_a_trusted_certificate(monkeypatch, waits):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with ChatServer(context) as secure:
        with pytest.raises(ServerError, match="no trusted certificate"):
            client(secure.url).reply(HELLO)
        assert secure.requests == waits == []
        authority.cert_pem.write_to_path("authority.pem")
        monkeypatch.setenv("SSL_CERT_FILE", "authority.pem")
        assert client(secure.url).reply(HELLO).text


def test_credentials_in_the_url_are_sent_and_not_shown(server):
    token = base64.b64encode(b"ada:open/sesame").decode()
    server.script = [error(401, f"Basic {token} is open/sesame, for ?token=hunter22")]
    with pytest.raises(ServerError) as failure:
        client(server.url.replace("//", "//ada:open%2Fsesame@") + "?token=hunter22").reply(HELLO)
    assert server.headers[0]["Authorization"] == f"Basic {token}" and server.paths[0].endswith("?token=hunter22")
    assert not any(secret in str(failure.value) for secret in ("sesame", token, "hunter22", "ada"))


# An `Endpoint` only reads its address, so the tests below open no connection.


def test_credentials_do_not_leave_the_machine_in_clear(monkeypatch):
    Endpoint("http://models.invalid/v1")
    with pytest.raises(EmurailError, match="unencrypted"):
        Endpoint("http://ada:sesame@models.invalid/v1")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    for host in ("models.invalid", "127.0.0.1.invalid", "localhost.invalid"):
        with pytest.raises(EmurailError, match="--insecure"):
            Endpoint(f"http://{host}/v1")
    for url in ("https://models.invalid/v1", "http://localhost:8080/v1", "http://[::1]:8080/v1"):
        assert Endpoint(url).authorization
    assert Endpoint("http://models.invalid/v1", insecure=True).authorization


@pytest.mark.parametrize(
    "url",
    ["sesame", "ftp://sesame.invalid", "http://a:sesame/", "http://a:1/sesame@b.invalid", "http://[sesame", "http:"],
)
def test_a_bad_url_is_refused_without_being_quoted(url):
    with pytest.raises(EmurailError, match="not valid") as failure:
        Endpoint(url)
    assert "sesame" not in str(failure.value) and failure.value.__context__ is None


def test_a_bad_key_is_refused_without_being_quoted(server, monkeypatch):
    with pytest.raises(EmurailError, match="not set") as unset:
        Endpoint(server.url, key_variable=KEY)
    monkeypatch.setenv("MY_KEY", f"{KEY}\nmore")
    with pytest.raises(EmurailError, match="line break") as broken:
        Endpoint(server.url, key_variable="MY_KEY")
    assert KEY not in f"{unset.value} {broken.value}"


@pytest.mark.parametrize(
    ("key", "text", "shown"),
    [
        (KEY, f"a{KEY}b {KEY[:15]}", "a[redacted]b [redacted]"),
        (KEY, "\x00".join(KEY), "[redacted]"),
        ("ward", "ward: forward", "[redacted]: forward"),
        ("1", "route up moor/1", "route up moor/1"),
    ],
)
def test_redaction_takes_the_key_and_leaves_the_commands(server, monkeypatch, key, text, shown):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    assert Endpoint(server.url).redact(text, is_reply=True) == shown


def test_a_short_key_is_removed_from_errors_wherever_it_stands_and_a_query_leaves_commands_alone(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-abc123")
    endpoint = Endpoint("http://127.0.0.1:1/v1?mode=forward")
    assert "abc123" not in endpoint.redact("Bearer%20sk-abc123")
    assert endpoint.redact("Command: forward", is_reply=True) == "Command: forward"

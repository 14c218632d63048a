"""TLS, proxies and secrets. Every server is on loopback."""

import shutil
import ssl
import subprocess
from urllib.request import urlopen

import pytest

from twruntime.errors import TimeweaverError
from twruntime.sinks import endpoint
from twruntime.twrun import main


@pytest.fixture
def certified(tmp_path, monkeypatch):
    """Makes a server's TLS context from a new certificate."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl on PATH")

    def make(name="IP:127.0.0.1", trusted=True):
        key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
        command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"]
        command += ["-subj", "/CN=test", "-addext", f"subjectAltName={name}", "-keyout", key, "-out", certificate]
        subprocess.run(command, check=True, capture_output=True)
        if trusted:
            monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        return context

    return make


@pytest.fixture
def proxy(new_hook, monkeypatch):
    """Named in the environment, with loopback taken for another machine."""
    proxy = new_hook().start()
    for scheme in ("http", "https"):
        monkeypatch.setenv(f"{scheme}_proxy", proxy.url.replace("//", "//me:SECRET@"))
    monkeypatch.setattr(endpoint, "_is_loopback", lambda host: False)
    return proxy


@pytest.fixture
def complaint(open_outbox, alerts, messages, eventually):
    def first(url):
        open_outbox("--webhook", f"{url}/SECRET").put(alerts("a"))
        message = eventually(lambda: messages)[0]
        assert "SECRET" not in message and "127.0.0.1" not in message
        return message

    return first


def test_https(hook, certified, open_outbox, alerts):
    outbox = open_outbox("--webhook", hook.start(certified()).url + "/é é")
    outbox.put(alerts("a", "b"))
    assert (outbox.close(30), hook.entities, len(hook.clients)) == (0, ["a", "b"], 1)
    assert hook.requests[0][0] == "/%C3%A9%20%C3%A9"


@pytest.mark.parametrize(("options", "cause"), [({"trusted": False}, "signed"), ({"name": "DNS:other"}, "mismatch")])
def test_a_doubtful_server_gets_nothing(hook, certified, complaint, options, cause):
    message = complaint(hook.start(certified(**options)).url)
    assert "its certificate is not trusted" in message and cause in message
    assert hook.requests == []


def test_a_refused_connection_is_named(hook, complaint):
    assert "webhook 1: Connection refused" in complaint(hook.url)


def test_a_silent_server_is_given_up_on(hook, complaint, monkeypatch):
    monkeypatch.setattr(endpoint, "_TIMEOUT_SECONDS", 0.05)
    hook.server_activate()
    assert "no answer within 0.05 s" in complaint(hook.url)


def test_http_goes_through_the_proxy(hook, proxy, open_outbox, alerts):
    outbox = open_outbox("--webhook", hook.url + "/in")
    outbox.put(alerts("a"))
    assert outbox.close(30) == 0
    ((target, headers),) = proxy.requests
    assert (target, headers["Proxy-Authorization"]) == (hook.url + "/in", "Basic bWU6U0VDUkVU")


def test_https_is_tunnelled_and_each_login_reaches_its_own_server(hook, proxy, certified, open_outbox, alerts):
    outbox = open_outbox("--webhook", hook.start(certified()).url.replace("//", "//you:pw@") + "/in")
    outbox.put(alerts("a"))
    assert (outbox.close(30), hook.entities) == (0, ["a"])
    seen = [
        (target, headers["Proxy-Authorization"], headers["Authorization"])
        for target, headers in proxy.requests + hook.requests
    ]
    assert seen == [(f"127.0.0.1:{hook.server_port}", "Basic bWU6U0VDUkVU", None), ("/in", None, "Basic eW91OnB3")]


def test_a_refusing_proxy_is_named(hook, proxy, complaint):
    proxy.answer = lambda _: 407
    assert "webhook 1 through the proxy: the answer was HTTP 407" in complaint(hook.url.replace("http", "https"))


def test_no_proxy_is_honoured(hook, proxy, open_outbox, alerts, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    outbox = open_outbox("--webhook", hook.start().url)
    outbox.put(alerts("a"))
    assert (outbox.close(30), hook.entities, proxy.requests) == (0, ["a"], [])


def test_loopback_is_never_proxied(new_hook, open_outbox, alerts, monkeypatch):
    hook, proxy = new_hook().start(), new_hook().start()
    monkeypatch.setenv("http_proxy", proxy.url)
    outbox = open_outbox("--webhook", hook.url)
    outbox.put(alerts("a"))
    assert (outbox.close(30), hook.entities, proxy.requests) == (0, ["a"], [])


def test_secrets_reach_their_own_sink_and_nothing_else(new_hook, twrun, free_port, eventually, tmp_path):
    hooks = bearer, basic, plain = [new_hook().start() for _ in range(3)]
    for hook, status in zip(hooks, (401, 400, 302), strict=True):
        hook.answer = lambda _, status=status: status
    (tmp_path / "token").write_text("SECRET\n")
    (tmp_path / "url").write_text(basic.url.replace("//", "//me:SECRET@") + "/SECRET?key=SECRET\n")
    sinks = "--webhook", bearer.url, "--token-file", "token", "--webhook", "@url", "--webhook", plain.url + "/SECRET"
    process = twrun(*sinks, "--state=state", f"--metrics={free_port}", "--follow", "--lateness=0", entities="a")
    eventually(lambda: len(bearer.requests) > 1 and basic.requests and plain.requests)
    with urlopen(f"http://127.0.0.1:{free_port}/metrics") as answer:
        metrics = answer.read()
    process.kill()
    said = process.communicate()[1]
    assert [hook.requests[0][1]["Authorization"] for hook in hooks] == ["Bearer SECRET", "Basic bWU6U0VDUkVU", None]
    assert "HTTP 401" in said and b"twrun_sink_failures_total" in metrics
    kept = [bytes(path.relative_to(tmp_path)) + path.read_bytes() for path in tmp_path.glob("state/**/*.*")]
    for text in (said.encode(), metrics, (tmp_path / "state/checkpoint").read_bytes(), *kept):
        assert b"SECRET" not in text and b"bWU6U0VDUkVU" not in text


@pytest.mark.parametrize("url", ["SECRET", "file:///SECRET", "http:///SECRET", "http://u:SECRET", "http://[SECRET"])
def test_bad_url_is_refused_unquoted(open_outbox, url):
    with pytest.raises(TimeweaverError, match="webhook 1: write the URL as") as caught:
        open_outbox("--webhook", url)
    assert "SECRET" not in str(caught.value)


@pytest.mark.parametrize("slip", ["--webhook @URL", "--webhook URL URL", "--webhook URL --token-file SECRET"])
def test_a_misplaced_secret_is_not_quoted(hook, twrun, slip):
    process = twrun(*slip.replace("URL", f"{hook.url}/SECRET").split(), "--follow")
    said = process.communicate(timeout=60)[1]
    assert process.returncode == 2
    assert "webhook" in said and "SECRET" not in said


@pytest.mark.parametrize("option", ["--webhok", "--metrics", "--lateness"])
def test_a_wrong_option_does_not_quote_its_url(hook, capsys, option):
    with pytest.raises(SystemExit):
        main(["rules.twb", option, f"{hook.url}/SECRET"])
    said = capsys.readouterr().err
    assert option in said and "SECRET" not in said

"""Where addresses and links may lead, and where credentials may go."""

import logging
import shutil
import socket
import ssl
import subprocess
import traceback
from base64 import b64encode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from baserate.priors import BaserateError, InputError
from baserate.sources.fetching import connections, fetch, is_local, read_address, redact
from baserate.sources.formats.html_pages import follow_next_pages
from baserate.sources.formats.text import decode
from baserate.sources.readers.recipes import collect_recipes
from baserate.sources.source import Source, SourceError

SECRET = "s3cr3t+value/9"


def source(*addresses, **settings):
    return Source("test", "minutes", tuple(map(str, addresses)), parse=None, **settings)


def linking_to(target):
    return f'<html><a rel="next" href="{target}">2</a></html>'.encode()


def crawl(address, **settings):
    return fetch(source(address, collect=follow_next_pages, **settings))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_is_read_in_each_usual_encoding(encoding):
    assert decode("Dauer – größer €".encode(encoding)) == "Dauer – größer €"
    assert decode(b"") == ""


def test_paths_folders_and_globs(tmp_path, monkeypatch):
    for name in ("b.csv", "a.csv", "export [1].txt", ".hidden", "~$open.xlsx"):
        (tmp_path / name).write_text(name)
    monkeypatch.setenv("HOME", str(tmp_path))

    def names(address):
        return [document.content.decode() for document in read_address(address)]

    assert names("~/*.csv") == ["a.csv", "b.csv"]
    assert names(tmp_path) == ["a.csv", "b.csv", "export [1].txt"]
    assert names("${HOME}/export [1].txt") == names((tmp_path / "export [1].txt").as_uri()) == ["export [1].txt"]
    with pytest.raises(InputError, match="no files"):
        names("~/*.tsv")
    with pytest.raises(InputError, match=r"c\.csv: No such file"):
        names("~/c.csv")


@pytest.mark.parametrize("address", ["http://[bad/a.csv", "http://127.0.0.1:port/a", "ftp://data.test/a", "http:///a"])
def test_a_bad_url_gets_a_message(address):
    assert not is_local(address)
    with pytest.raises(BaserateError, match="URL"):
        read_address(address)


def test_a_mirror_is_read_by_host_and_decoded_path_and_cannot_be_left(tmp_path):
    (tmp_path / "mirror/data.test").mkdir(parents=True)
    (tmp_path / "mirror/data.test/a b.csv").write_text("copy")
    (tmp_path / "outside").write_text("private")
    [copy] = fetch(source("https://data.test/a%20b.csv?edition=2"), mirror=tmp_path / "mirror")
    assert (copy.address, copy.content) == ("https://data.test/a%20b.csv?edition=2", b"copy")
    for address in ("https://data.test/%2e%2e/%2E%2E%2foutside", "https://../outside", f"https://{tmp_path}/outside"):
        with pytest.raises(SourceError, match="out of the mirror"):
            fetch(source(address), mirror=tmp_path / "mirror")
    with pytest.raises(SourceError, match="has no copy"):
        fetch(source("https://data.test/other.csv"), mirror=tmp_path / "mirror")


@pytest.mark.parametrize(
    ("ip", "public"),
    [("93.184.216.34", True), ("2606:2800:220:1::1", True), ("64:ff9b::5db8:d822", True)]
    + [(ip, False) for ip in ("127.0.0.1", "10.1.2.3", "169.254.1.1", "100.64.0.1", "0.0.0.0", "224.0.0.1")]
    + [(ip, False) for ip in ("::1", "fe80::1%eth0", "fd00::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:7f00:1::")],
)
def test_which_addresses_are_public(ip, public):
    assert connections.is_public(ip) is public


@pytest.fixture
def hosts(web, monkeypatch):
    """Two names for the test's server: the resolver calls public.test public, and intranet.test private.

    Every connection, whichever address it was meant for, goes to that server; `hosts.dialled` has those addresses.
    """

    class Hosts:
        public, private = f"http://public.test:{web.server_port}", f"http://intranet.test:{web.server_port}"

        def __init__(self):
            self.answers = {"public.test": [["93.184.216.34"]], "intranet.test": [["10.0.0.5"]]}
            self.dialled = []

    hosts = Hosts()

    def resolve(host, port, **_):
        answers = hosts.answers.get(host, [[host]])
        ips = answers.pop(0) if len(answers) > 1 else answers[0]
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (ip, port)) for ip in ips]

    def connect(address, *_, **__):
        hosts.dialled.append(address[0])
        connection = socket.socket()
        connection.connect(web.server_address)
        return connection

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr("urllib3.util.connection.create_connection", connect)
    return hosts


@pytest.mark.parametrize("way", ["redirect", "link", "robots", "sitemap"])
def test_a_public_host_cannot_lead_to_a_private_one(web, hosts, way):
    target = f"{hosts.private}/admin"
    web.serve("/admin", b"private")
    sitemap = f"<urlset><url><loc>{target}</loc></url></urlset>".encode()
    answers = {"redirect": web.redirect(target), "link": linking_to(target), "sitemap": sitemap}
    web.serve("/robots.txt", answers["redirect"] if way == "robots" else 404)
    web.serve("/start", answers.get(way, b"page"))
    collect = collect_recipes if way == "sitemap" else follow_next_pages
    with pytest.raises(SourceError, match="from a public host to a private one"):
        fetch(source(f"{hosts.public}/start", collect=collect, scraped=True))
    assert set(hosts.dialled) == {"93.184.216.34"}


@pytest.mark.parametrize("later", [["10.0.0.5"], ["93.184.216.34", "10.0.0.5"]])
def test_a_name_that_turns_private_is_refused(web, hosts, later):
    hosts.answers["public.test"].append(later)
    web.serve("/start", web.redirect("/admin"))
    with pytest.raises(SourceError, match="private"):
        read_address(f"{hosts.public}/start")
    assert hosts.dialled == ["93.184.216.34"]


def test_a_private_source_may_use_its_network_but_not_come_back_from_outside(web, hosts):
    web.serve("/1", linking_to("/2"))
    web.serve("/2", linking_to(f"{hosts.public}/3"))
    web.serve("/3", b"the end", linking_to(f"{hosts.private}/4"))
    assert crawl(f"{hosts.private}/1")[2].content == b"the end"
    assert web.requests[0][1]["Host"] == hosts.private.removeprefix("http://")
    with pytest.raises(SourceError, match="private"):
        crawl(f"{hosts.private}/1")


def test_fetched_content_cannot_lead_to_a_local_file(web, tmp_path):
    file = tmp_path / "notes.html"
    file.write_text("private")
    for answer in (linking_to(file.as_uri()), web.redirect(file.as_uri())):
        with pytest.raises(SourceError, match="http"):
            crawl(web.serve("/start", answer))
    with pytest.raises(SourceError, match="404"):
        crawl(web.serve("/start", linking_to(file)))
    (tmp_path / "saved").mkdir()
    (tmp_path / "saved/list.txt").write_text("../notes.html")
    with pytest.raises(SourceError, match="out of that folder"):
        fetch(source(tmp_path / "saved/list.txt", collect=collect_recipes))


def test_tls_is_checked_against_the_name_and_not_the_address(web, hosts, tmp_path, monkeypatch, need):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=public.test"
    options = ["-addext", "subjectAltName=DNS:public.test", "-keyout", key, "-out", certificate]
    subprocess.run(
        [need(shutil.which("openssl"), "openssl"), *request.split(), *options], check=True, capture_output=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    web.socket = context.wrap_socket(web.socket, server_side=True)
    web.serve("/a.csv", b"sealed")
    with pytest.raises(SourceError, match="TLS"):
        read_address("https://public.test/a.csv")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
    assert read_address("https://public.test/a.csv")[0].content == b"sealed"
    with pytest.raises(SourceError, match="TLS"):
        read_address("https://intranet.test/a.csv")


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("https://ann:p@ss@h.test/a?page=2", "https://h.test/a?page=2"),
        ("https://ann:pa/ss@h.test/a", "https://h.test/a"),
        ("https://ghp_token@h.test:8080/a@3/b", "https://h.test:8080/a@3/b"),
        (
            "https://h.test/a?apiKey=abc&author=Poe&X-Amz-Signature=1",
            "https://h.test/a?apiKey=***&author=Poe&X-Amz-Signature=***",
        ),
        ("https://h.test/a?x=0123456789abcdef0123456789abcdef", "https://h.test/a?x=***"),
        ("https://ann:${PASSWORD}@h.test/a?key=${KEY}", None),
        ("https://h.test:8080/a@3/b?oldid=965066773", None),
        ("https://h.test/a?sortKey=created_at&resource_id=0123456789abcdef0123456789abcdef", None),
        ("exports/a?key=1.csv", None),
    ],
)
def test_redaction(address, shown):
    assert redact(address) == redact(redact(address)) == (shown or address)


@given(st.text(st.characters(codec="ascii", categories=["L", "N"], include_characters="@:!$-_.%+/"), max_size=20))
def test_no_password_survives_redaction(password):
    assert redact(f"https://ann:x{password}@h.test/a.csv") == "https://h.test/a.csv"


ADDRESSES = [
    "http://{host}/1?key=${{API_KEY}}",
    "http://{host}/1?v=${{API_KEY}}",
    "http://{host}/1?token=s3cr3t%2Bvalue%2F9",
    "http://ann:${{API_KEY}}@{host}/1",
    "http://ann:s3cr3t%2Bvalue%2F9@{host}/1",
    "${{WHOLE_URL}}",
]


@pytest.fixture(params=ADDRESSES)
def private_address(request, web, monkeypatch):
    host = web.url.removeprefix("http://")
    monkeypatch.setenv("API_KEY", SECRET)
    monkeypatch.setenv("WHOLE_URL", f"{web.url}/1?key=s3cr3t%2Bvalue%2F9")
    return request.param.format(host=host)


def test_a_credential_is_sent_but_never_kept_even_when_a_page_repeats_it(web, private_address, caplog):
    caplog.set_level(logging.DEBUG)
    web.serve("/1", linking_to("2?v=s3cr3t%2Bvalue%2F9"))
    web.serve("/2", f"You sent {SECRET}".encode())
    documents = crawl(private_address)
    (first, headers, _), (second, *_) = web.requests
    login = "Basic " + b64encode(f"ann:{SECRET}".encode()).decode()
    assert first.endswith("=s3cr3t%2Bvalue%2F9") or headers["Authorization"] == login
    assert second == "/2?v=s3cr3t%2Bvalue%2F9"
    assert "s3cr3t" not in f"{documents}{[document.content for document in documents]}{caplog.text}"


@pytest.mark.parametrize("answer", [{"status": 403}, {"status": 503}, {"body": b"1234", "cut_off": True}])
def test_no_failure_shows_a_credential(web, private_address, answer):
    web.serve("/1", web.answer(**answer))
    with pytest.raises(SourceError) as failure:
        read_address(private_address)
    assert "s3cr3t" not in "".join(traceback.format_exception(failure.value))


def test_a_token_goes_to_its_own_host_only_and_a_link_names_no_variable(web, hosts, monkeypatch):
    monkeypatch.setenv("API_KEY", SECRET)
    monkeypatch.setenv("OTHER", "other-secret")
    web.serve("/1", web.redirect("/2"))
    web.serve("/2", linking_to("/3?a=${OTHER}"))
    web.serve("/3", linking_to(hosts.public + "/4?a=${API_KEY}"))
    web.serve("/4", b"the end")
    crawl(f"{hosts.private}/1", token_env="API_KEY")
    assert [headers["Authorization"] for _, headers, _ in web.requests] == [f"Bearer {SECRET}"] * 3 + [None]
    assert not any("s3cr3t" in path or "other-secret" in path for path, _, _ in web.requests)


def test_a_mirror_gets_no_token_and_an_unset_variable_is_named(web, monkeypatch):
    private = source("https://data.test/a.csv", token_env="API_KEY")
    monkeypatch.delenv("API_KEY", raising=False)
    with pytest.raises(InputError, match="API_KEY is not set"):
        fetch(private)
    monkeypatch.setenv("API_KEY", SECRET)
    web.serve("/data.test/a.csv", b"copy")
    assert fetch(private, mirror=web.url)[0].content == b"copy"
    assert "Authorization" not in web.requests[0][1]


def test_a_variable_that_is_no_secret_leaves_the_data_alone(web, monkeypatch):
    monkeypatch.setenv("PROJECT", "platform-team")
    web.serve("/platform-team.csv", b"team\nplatform-team\n")
    assert read_address(web.url + "/${PROJECT}.csv")[0].content == b"team\nplatform-team\n"

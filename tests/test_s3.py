"""S3 as real buckets and networks have it: odd keys, narrow policies, slow listings and cut downloads."""

import gzip
import http.client
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import ask, log_text
from test_forms import tarred, zipped

LOG = log_text("terraform-1.5.7-core-panic.log").encode()
STORED = "select path from sources where status = 'ingested' order by all"


def put(s3, *keys):
    for key in keys:
        s3[0].put_object(Bucket="logs", Key=key, Body=f"This is {key}\n".encode() + LOG)


@pytest.fixture
def through(s3):
    """Gives the environment for a server on loopback that passes on S3's answers as a function changes them."""
    servers = []

    def start(change):
        class Relay(BaseHTTPRequestHandler):
            def do_GET(self):
                upstream = http.client.HTTPConnection(s3[1]["AWS_ENDPOINT_URL"].removeprefix("http://"))
                upstream.request(self.command, self.path, headers=dict(self.headers))
                answer = upstream.getresponse()
                status, headers, body = change(self, answer.status, dict(answer.getheaders()), answer.read())
                self.send_response_only(status)
                for header in headers.items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(body)

            do_HEAD = do_GET

        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), Relay))
        threading.Thread(target=servers[-1].serve_forever, args=[0.05], daemon=True).start()
        return s3[1] | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{servers[-1].server_port}"}

    yield start
    for server in servers:
        server.shutdown()


def test_a_key_with_an_empty_part_fails_alone(etl, tmp_path, s3):
    put(s3, "/lead.log", "p//double.log", "p/good.log")
    done = etl("ingest", "s3://logs", "s3://logs/q//named.log", store=tmp_path, env=s3[1], check=False)
    assert done.returncode == 1 and done.stderr.count("a key with `//` or a leading `/` cannot be read") == 3
    assert ask(tmp_path, STORED) == [("s3://logs/p/good.log",)]


@pytest.mark.parametrize(("url", "key"), [("p/", "p/a.log"), ("p", "p"), ("q/", "q")])
def test_a_closing_slash_means_the_folder(etl, tmp_path, s3, url, key):
    put(s3, "p", "p/a.log", "q")
    etl("ingest", f"s3://logs/{url}", store=tmp_path, env=s3[1])
    assert ask(tmp_path, STORED) == [(f"s3://logs/{key}",)]


@pytest.mark.parametrize("url", ["s3://logs/p", "s3://logs/p/"])
def test_a_folder_is_read_though_the_object_of_its_name_is_forbidden(etl, tmp_path, s3, through, url):
    put(s3, "p/a.log")
    env = through(lambda request, *answer: (403, {}, b"") if request.path in ("/logs/p", "/logs/q") else answer)
    etl("ingest", url, store=tmp_path, env=env)
    assert ask(tmp_path, STORED) == [("s3://logs/p/a.log",)]
    assert "ACCESS_DENIED" in etl("ingest", url.replace("/p", "/q"), store=tmp_path, env=env, check=False).stderr


def test_a_slow_listing_is_waited_for(etl, tmp_path, s3, through):
    def slow(request, *answer):
        time.sleep(6 if "list-type" in request.path else 0)
        return answer

    put(s3, "p/a.log")
    assert "1 stored" in etl("ingest", "s3://logs/p/", store=tmp_path, env=through(slow)).stdout


@pytest.mark.parametrize("has_length", [True, False])
def test_a_cut_download_is_named_and_tried_again(etl, tmp_path, s3, through, has_length):
    def cut(request, status, headers, body):
        if request.command != "GET" or "/cut." not in request.path:
            return status, headers, body
        kept = {name: value for name, value in headers.items() if has_length or name.lower() != "content-length"}
        return status, kept, body[: len(body) // 2]

    large = LOG + b"filler\n" * 200_000
    objects = {"cut.log": LOG, "cut.gz": gzip.compress(large, 0), "cut.tar": tarred(large), "cut.zip": zipped(LOG)}
    for key, content in objects.items():
        s3[0].put_object(Bucket="logs", Key=key, Body=content)
    put(s3, "good.log")
    done = etl("ingest", "s3://logs", "--jobs", 1, store=tmp_path, env=through(cut), check=False)
    assert done.stderr.count(": the download ") == 4 and "damaged" not in done.stderr
    assert ask(tmp_path, STORED) == [("s3://logs/good.log",)]
    assert "0 failed" in etl("ingest", "s3://logs", "--jobs", 1, store=tmp_path, env=s3[1]).stdout

"""Inputs that hold N of one thing. Each gives the bytes of a file, and is registered with its usual N."""

import base64
import io
import json
import random
import zipfile
from collections.abc import Callable
from datetime import datetime, timedelta

Maker = Callable[[int], str | bytes]
COUNTABLES: dict[str, tuple[Maker, int]] = {}

BINARY = "terraform-provider-acme_v1.2.3"
PATH = f".terraform/providers/example.com/x/acme/1.2.3/linux_amd64/{BINARY}"
PACKAGE = "github.com/example/terraform-provider-acme/acme"
BANNER = "2025-01-02T03:00:00.000Z [INFO]  Terraform version: 1.9.8\n"
# For each masking rule, what makes it start to match and then fail, over and over.
REPEATED = (
    *("curl x ", "password=", "password: ", "<password>", "password={", "password=[", '"name":"password",', "Bearer a"),
    *(
        "://a:",
        "eyJ",
        "-var ",
        '-var a="',
        "-----BEGIN PRIVATE KEY-----",
        "&lt;",
        "%22",
        '/secrets/ body="{',
        "\\",
        '"',
    ),
    *("kind:Secret data:", "Signature=", "password=a&", "SG.", "password=${", "[masked]", "mysql -p", "AKIA", "\x1b["),
)


def countable(count: int) -> Callable[[Maker], Maker]:
    def register(make: Maker) -> Maker:
        COUNTABLES[make.__name__] = make, count
        return make

    return register


def logged(index: int, message: str, level: str = "TRACE") -> str:
    at = datetime(2025, 1, 2, 3) + timedelta(milliseconds=7 * index)
    return f"{at.isoformat(timespec='milliseconds')}Z [{level}] {message}\n"


def relayed(index: int, text: str) -> str:
    return "".join(logged(index, f"provider.{BINARY}: {line}", "DEBUG") for line in text.splitlines())


def frame(name: str) -> str:
    return f"{PACKAGE}.{name}(0xc000010000)\n\t/src/acme/widget.go:12 +0x25\n"


def panic(index: int, goroutine: int) -> str:
    return f"panic: widget {index} is nil\n\ngoroutine {goroutine} [running]:\n{frame(f'read{index}')}"


def visit(index: int, end: str = "visit complete") -> str:
    name = f"acme_widget.w[{index}]"
    lines = (
        f'vertex "{name}": starting visit (*terraform.NodeApplyableResourceInstance)',
        f"{name}: applying the planned Create change",
        "GRPCProvider: ApplyResourceChange",
        f'vertex "{name}": {end}',
    )
    return "".join(logged(index, line) for line in lines)


def process(index: int, error: str, between: str = "") -> str:
    started = logged(index, f"provider: plugin started: path={PATH} pid={index + 9}", "DEBUG")
    exited = f'provider: plugin process exited: path={PATH} pid={index + 9} error="{error}"'
    return started + between + logged(index, exited, "DEBUG")


def lost_call(index: int) -> str:
    lost = 'error="rpc error: code = Unavailable desc = error reading from server: EOF"'
    failed = logged(index, f"plugin.(*GRPCProvider).ApplyResourceChange: {lost}", "ERROR")
    return failed + logged(index, f'vertex "acme_widget.w[{index}]" error: Plugin did not respond', "ERROR")


def each(count: int, make: Callable[[int], str]) -> str:
    return "".join(map(make, range(count)))


def walk(text: str) -> str:
    return BANNER + logged(0, "Starting graph walk: walkApply", "DEBUG") + text


@countable(5000)
def frames_of_a_stack_overflow(count: int) -> str:
    return "fatal error: stack overflow\n\ngoroutine 7 [running]:\n" + each(count, lambda n: frame(f"step{n % 3}"))


@countable(2000)
def goroutines(count: int) -> str:
    return panic(0, 1) + each(count, lambda n: f"\ngoroutine {n + 2} [select]:\n{frame(f'wait{n}')}")


@countable(500)
def console_errors_of_0_12(count: int) -> str:
    error = '\nError: widget {0} refused\n\n  on main.tf line 1, in resource "acme_widget" "w{0}":\n\n\n'
    return each(count, lambda n: f"acme_widget.w{n}: Creating...\n") + each(count, error.format)


@countable(500)
def errors_logged_and_shown(count: int) -> str:
    shown = "╷\n│ Error: widget refused\n│ \n│   with acme_widget.w[{}],\n╵\n"
    failed = each(count, lambda n: visit(n, "visit complete, with errors"))
    said = each(count, lambda n: logged(count, f'vertex "acme_widget.w[{n}]" error: widget refused', "ERROR"))
    return walk(failed + said + each(count, shown.format))


@countable(200)
def crashes_in_a_run(count: int) -> str:
    return walk(each(count, lambda n: visit(n) + process(n, "exit status 2", relayed(n, panic(n, 7))) + lost_call(n)))


@countable(200)
def bare_crashes(count: int) -> str:
    return each(count, lambda n: f"Stack trace from the {BINARY} plugin:\n\n{panic(n, n + 2)}\npanic: cut {n}\n\n")


@countable(200)
def core_crashes(count: int) -> str:
    trace = "panic: boom {0}\n\ngoroutine {0} [running]:\n"
    trace += "github.com/hashicorp/terraform/internal/terraform.(*Graph).walk.func1(0x1)\n\t/src/graph.go:7 +0x1\n"
    return walk(each(count, lambda n: visit(n) + trace.format(n + 2)))


@countable(500)
def killed_plugins(count: int) -> str:
    return walk(each(count, lambda n: visit(n) + process(n, "signal: killed") + lost_call(n)))


@countable(500)
def live_plugins(count: int) -> str:
    started = "provider: starting plugin: path={0} args=[{0}]\nprovider: plugin started: path={0} pid={1}"
    lines = (started.format(PATH, n + 9).splitlines() for n in range(count))
    return (
        BANNER
        + "".join(logged(n, line) for n, pair in enumerate(lines) for line in pair)
        + relayed(count, "plugin address: x\n" * count)
    )


@countable(2000)
def resources(count: int) -> str:
    edges = each(
        count, lambda n: f"  acme_widget.w[{n}] - *t.Node\n" + f"    acme_widget.w[{n - 1}] - *t.Node\n" * bool(n)
    )
    return BANNER + logged(0, "Completed graph transform:") + edges + walk(each(count, visit)).removeprefix(BANNER)


@countable(1000)
def hung_resources(count: int) -> str:
    waiting = 'dag/walk: vertex "output.o{0}" is waiting for "acme_widget.w[{0}]"'
    return walk(each(count, lambda n: visit(n, "belongs to")) + each(count, lambda n: logged(count, waiting.format(n))))


@countable(1000)
def visits_of_one_resource(count: int) -> str:
    shown = "acme_widget.w[0]: Creating...\nacme_widget.w[0]: Creation complete after 1s\n"
    failed = logged(0, 'vertex "acme_widget.w[0]" error: widget refused', "ERROR")
    return BANNER + (walk(visit(0) + shown + failed).removeprefix(BANNER)) * count


@countable(500)
def runs(count: int) -> str:
    return each(count, lambda n: walk(visit(n)))


@countable(1000)
def api_calls(count: int) -> str:
    fields = "rpc.method=IAM/GetRole tf_req_id=r{0} tf_rpc=ApplyResourceChange tf_resource_type=acme_widget"
    sent = each(count, lambda n: relayed(n, f"HTTP Request Sent: http.method=POST {fields.format(n // 3)}"))
    answer = "HTTP Response Received: http.status_code=200 http.duration=5"
    return walk(sent + each(count, lambda n: visit(n) + relayed(count + n, f"{answer} {fields.format(n // 3)}")))


@countable(1000)
def api_dumps(count: int) -> str:
    request = "Acme API Request Details:\n---[ REQUEST ]---\nGET /v1/things/t{} HTTP/1.1\nHost: api.example.com\n\n---"
    response = "Acme API Response Details:\n---[ RESPONSE ]---\nHTTP/1.1 429 Too Many Requests\n\n---"
    sent = each(count, lambda n: relayed(n, request.format(n)))
    return walk(sent + each(count, lambda n: relayed(count + n, response)))


@countable(500)
def prefixes(count: int) -> str:
    def name(index: int) -> str:
        return "".join("ghijklmnop"[int(digit)] for digit in str(index))

    return each(count, lambda n: f"job{name(n)}: acme_widget.w{n}: Creating...\n" * 2)


@countable(500)
def units(count: int) -> str:
    return each(count, lambda n: f"03:04:05.678 STDOUT [live/u{n}] terraform: acme_widget.w: Creating...\n") * 2


@countable(200)
def issues(count: int) -> str:
    def issue(number: int) -> dict[str, object]:
        url = f"https://example.com/x/acme/issues/{number}"
        comments = [
            {"body": f"Duplicate of #{number - 1}", "createdAt": "2025-01-03T00:00:00Z", "authorAssociation": "MEMBER"}
        ]
        known = {"number": number, "url": url, "createdAt": "2025-01-02T00:00:00Z", "state": "CLOSED"}
        return known | {"stateReason": "DUPLICATE", "body": panic(number, 7), "comments": comments}

    return json.dumps([issue(number + 1) for number in range(count)])


@countable(200)
def comments(count: int) -> str:
    posts = [{"body": panic(n, 7), "createdAt": "2025-01-03T00:00:00Z"} for n in range(count)]
    return json.dumps([{"number": 1, "url": "https://example.com/x/acme/issues/1", "body": "", "comments": posts}])


@countable(300)
def members(count: int) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(count):
            archive.writestr(f"logs/{number}.log", walk(visit(number)))
    return packed.getvalue()


@countable(20_000)
def bytes_of_lines_against_masking(count: int) -> str:
    return BANNER + "".join(relayed(1, f"token: {text * (count // len(text))}") for text in REPEATED)


@countable(20_000)
def bytes_of_console_lines(count: int) -> str:
    texts = (" ", "a.", "(", "module.a.", "[a] ", "> ", "1.2.3 ", "a: ", "goroutine 1 [a]: ", "terraform-provider-a ")
    leads = ("", "Error: ", "  with ", "panic: ", f"goroutine 7 [running]:\n{PACKAGE}.f")
    return "".join(f"{lead}{text * (count // len(text))}\n" for text in texts for lead in leads) + panic(0, 9)


@countable(2_000_000)
def blank_lines(count: int) -> str:
    return BANNER + "\n" * count + panic(0, 9)


@countable(2_000_000)
def bytes_of_base64(count: int) -> str:
    data = base64.b64encode(random.Random(1).randbytes(count * 3 // 4)).decode()
    return BANNER + relayed(1, f'{{"content":"{data}","password":"tr0ub4dor"}}')


@countable(10_000)
def planned_changes(count: int) -> str:
    def replacement(index: int) -> str:
        body = f'-/+ resource "acme_widget" "w" {{\n      ~ size = {index} -> 0 # forces replacement\n    }}\n\n'
        return f"  # module.m{index % 50}.acme_widget.w[{index}] must be replaced\n{body}"

    def work(index: int) -> str:
        steps = ("Destroying...", "Destruction complete after 1s", "Creating...", "Creation complete after 1s")
        return "".join(f"module.m{index % 50}.acme_widget.w[{index}]: {step}\n" for step in steps)

    plan = "Terraform will perform the following actions:\n\n" + "".join(map(replacement, range(count)))
    return f"{plan}Plan: {count} to add, 0 to change, {count} to destroy.\n" + "".join(map(work, range(count // 2)))

"""The docs stay true. `./run test --update` rewrites the reference and the output of the examples."""

import json
import re
import shlex

import pytest
import reference
from support import ROOT

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
CONSOLE = re.compile(r"^(`{3,})console\n(.*?)^\1$", re.MULTILINE | re.DOTALL)
FENCED = re.compile(r"^(`{3,}).*?^\1$", re.MULTILINE | re.DOTALL)


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def keys_in(value):
    if isinstance(value, dict):
        return set(value) | keys_in(list(value.values()))
    return set().union(*map(keys_in, value)) if isinstance(value, list) else set()


def test_the_reference_describes_todays_code(recorded):
    recorded(DOCS / "reference.md", reference.page())


@pytest.mark.parametrize("name", ["README.md", "docs/triage.md", "docs/profiling.md", "docs/ci.md", "docs/changes.md"])
def test_examples_print_what_the_page_shows(name, etl, recorded, tmp_path):
    for folder in ("data/samples", "docs/examples", "tests/recorded", "tests/plans", "tests/cases"):
        (tmp_path / folder).parent.mkdir(exist_ok=True)
        (tmp_path / folder).symlink_to(ROOT / folder)

    def replayed(block):
        fence, transcript = block[1], ""
        for command in re.findall(r"^\$ (.*)", block[2], re.MULTILINE):
            called, _, head = command.partition(" | head -")
            program, *arguments = shlex.split(called)
            assert program in ("etl", "./run")
            done = etl(*arguments, cwd=tmp_path, env={"ETL_COMMAND": program})
            shown = "".join(done.stdout.splitlines(keepends=True)[: int(head) if head else None])
            transcript += f"$ {command}\n{shown}{done.stderr}"
        assert str(tmp_path) not in transcript and f"{ROOT}/" not in transcript
        return f"{fence}console\n{transcript}{fence}"

    text, blocks = CONSOLE.subn(replayed, (ROOT / name).read_text("utf-8"))
    assert blocks > 0
    recorded(ROOT / name, text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in prose(PAGES[0])] == []


def test_every_environment_variable_is_listed():
    code = "".join(path.read_text("utf-8") for path in (ROOT / "pipeline").rglob("*.py"))
    listed = re.findall(r"^\| `(ETL_\w+)`", prose(DOCS / "store.md"), re.MULTILINE)
    assert set(listed) == set(re.findall(r"\bETL_\w+", code))


def test_every_key_of_a_json_triage_is_listed(etl, sample_store):
    keys = set()
    for panic_kill_error in ("812e", "1f0f", "https://github.com/example/terraform-provider-acme/issues/38"):
        keys |= keys_in(json.loads(etl("show", panic_kill_error, "--format", "json", store=sample_store).stdout))
    listed = re.findall(r"`(\w+)`", prose(DOCS / "triage.md").partition("\n## JSON\n")[2])
    assert keys - set(listed) == set()

"""Every shape and wrapper carries samples, and a shape means the same to polars' regex engine and to Python's."""

import random
import re

import polars as pl
import pytest

from pipeline.scan import shapes, wrappers
from pipeline.scan.messages import CONSOLE_SHAPES, CORE_SHAPES, PLUGIN_SHAPES
from pipeline.scan.patterns import portable
from pipeline.scan.scanner import Scanner

FAMILIES = (CORE_SHAPES, PLUGIN_SHAPES, CONSOLE_SHAPES)
SAMPLES = [
    pytest.param(family, shape, message, values, id=f"{shape.event.__name__}: {message[:40]}")
    for family in FAMILIES
    for shape in family
    for message, values in shape.samples.items()
]


@pytest.mark.parametrize(("family", "shape", "message", "values"), SAMPLES)
def test_a_sample_yields_its_values_and_no_rival_claims_it(family, shape, message, values):
    (reading,) = shapes.match(pl.Series([message]), pl.Series([True]), family)
    fields = shapes.fields_of([reading])
    assert reading.shape.event is shape.event
    assert tuple(fields[name].item() for name in (*shape.groups, *shape.fields)) == values
    rivals = [rival for rival in family if re.match(rival.regex.python, message, re.ASCII) and not rival.is_fallback]
    assert {rival.event for rival in rivals} <= {shape.event}


def mutations(message, chance):
    """The message with characters on which regex engines are known to differ."""
    for _ in range(60):
        at = chance.choice([len(message), chance.randrange(len(message) + 1)])
        odd = chance.choice(["é", "٣", "\u00a0", "\u2003", "\n", "\r", "\x0b", "\t", " ", '"', "\\", "=", '="a b=c"'])
        yield message[:at] + odd + message[at + chance.randrange(2) :]


@pytest.mark.parametrize("family", FAMILIES, ids=["core", "plugin", "console"])
def test_both_engines_read_a_shape_alike(family):
    chance = random.Random(11)
    for shape in family:
        messages = pl.Series([odd for sample in shape.samples for odd in (sample, *mutations(sample, chance))])
        fitting = messages.filter(messages.str.contains(shape.regex.polars))
        assert list(fitting) == [one for one in messages if re.match(shape.regex.python, one, re.ASCII)]
        assert shape.read_in_polars(fitting).rows() == shape.read_in_python(list(fitting)).rows(), shape.pattern


@pytest.mark.parametrize("pattern", [r"a(?=b)", r"(?i)a", r"(a)\1", r"a++", r"[[:alpha:]]", r"[a&&b]", r"\pL", r"[\S]"])
def test_a_pattern_that_the_engines_disagree_on_is_refused(pattern):
    with pytest.raises(ValueError, match="do not agree"):
        portable(pattern)


@pytest.mark.parametrize("wrapper", [*wrappers.MARKUP, *wrappers.PREFIXES], ids=lambda wrapper: wrapper.name)
def test_a_wrapper_comes_off(wrapper):
    text = wrapper.sample.replace("LINE", "2024-01-02T03:04:05.678Z [INFO]  Hello")
    scan = Scanner().scan([f"{text}\n".encode()])
    *_, record = scan.records.to_dicts()
    assert scan.records["prefix"][0] or wrapper in wrappers.MARKUP
    assert (record["level"], scan.messages["message"][record["message_row"]].removesuffix("12")) == ("INFO", "Hello")

"""The first pass: all that can be done to a line without knowing its run."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import accumulate, islice

import polars as pl

from pipeline.scan import envelopes, folding, landmarks, secrets, shapes
from pipeline.scan.columns import by_streak, matching, only, true_at
from pipeline.scan.console.parser import ConsoleParser, Fields
from pipeline.scan.envelopes import CORE, UI
from pipeline.scan.events import Event, Undecodable
from pipeline.scan.messages import CONSOLE_SHAPES, CORE_SHAPES, EVENT, PLUGIN_SHAPES
from pipeline.scan.prefixes import REACH
from pipeline.scan.reading import LineReader, Reading
from pipeline.scan.traffic.lines import read_traffic

Chunk = Sequence[bytes]  # Whole lines, one block for each source.
_LITERALS = {"has_mask": secrets.MASK, "is_undecodable": "\ufffd"}
_TESTS = {"may_be_secret": secrets.may_hold_a_secret}


@dataclass(frozen=True)
class Scan:
    """What the first pass makes of one chunk."""

    # A row for each line. A line that holds several, as a JSON string may, has a row for each, and one `is_first`.
    # `is_value` marks the lines of a planned value, and `flaw` a line that is torn or undecodable.
    records: pl.DataFrame
    messages: pl.DataFrame  # A row for each distinct message. A record's `message_row` points here.
    # A row for each event: its record's `row`, its class as `event`, its `fields_row` in that class's fields, and
    # `is_proof`, which says that only Terraform prints such a line.
    events: pl.DataFrame
    fields: Fields  # For each class of event, a frame of the values that its messages gave.
    traffic: pl.DataFrame  # What some of the messages say about HTTP calls.
    has_learned: bool  # Whether the lines so far have taught the scanner a prefix.


class Scanner:
    """Takes one chunk of many sources, or the chunks of one source in order."""

    def __init__(self, first_line: int = 1) -> None:
        self._reader = LineReader()
        self._first_line = first_line  # The first line that no scan has returned yet.
        # The last chunk's closing lines, which are scanned again with the next. They include some from above
        # `_first_line`, since a secret that spans lines may have begun there.
        self._kept, self._kept_from = pl.Series("text", [], pl.String), first_line

    def scan(self, blocks: Chunk, is_last: bool = True) -> Scan | None:
        """Unless the chunk is the last, its closing lines wait for the next. None if all of them do."""
        lines = _numbered(blocks, self._kept, self._kept_from)
        records, messages = self._masked(self._reader.read(lines, _LITERALS, _TESTS))
        if self._kept_from < self._first_line:
            records = records.slice(records["line_no"].search_sorted(self._first_line))
        records, messages = folding.fold(Reading(records, messages), self._reader)
        messages, fields = _matched(_only_used(messages, records["message_row"]))
        console = ConsoleParser(records, messages)
        shaped = messages.select("event", "is_proof", "fields_row")[records["message_row"]].with_row_index("row")
        events, fields = console.applied(shaped.drop_nulls("event"), fields)
        records = records.with_columns(is_value=true_at(console.values(), records.height))
        if not is_last:
            if (records := self._hold_back(lines, records, console)).is_empty():
                return None
            events = events.filter(pl.col("row") < records.height)
        flaw = pl.coalesce(only(pl.col("is_first") & pl.col("is_undecodable"), pl.lit(Undecodable.__name__)), "flaw")
        records = records.with_columns(flaw=flaw.cast(EVENT)).hstack(by_streak(records["head"], envelopes.read_heads))
        traffic = read_traffic(records, messages)
        return Scan(records.rechunk(), messages, events, fields, traffic, self._reader.prefixes.has_learned)

    def masked_text(self, block: bytes) -> pl.Series:
        """The block's lines with secrets masked. It matches no messages, which is most of the cost of a small scan."""
        lines = _numbered([block], self._kept, self._kept_from)
        reading = self._masked(self._reader.read(lines, _LITERALS, _TESTS))
        return reading.records.filter("is_first")["text"]

    def _masked(self, reading: Reading) -> Reading:
        if not reading.records["may_be_secret"].any():
            return reading
        lines = reading.records.with_columns(map(reading.of_records, ("process", "relay")))
        lines = lines.select(*secrets.COLUMNS, "is_first", "may_be_secret").with_row_index("row")
        lines = lines if lines["is_first"].all() else lines.filter("is_first")
        if not (masked := secrets.masked_lines(lines, lines["may_be_secret"])):
            return reading
        return self._reader.reread(
            reading, lines["row"].gather(list(masked)), pl.Series(masked.values()), has_mask=True
        )

    def _hold_back(self, lines: pl.DataFrame, records: pl.DataFrame, console: ConsoleParser) -> pl.DataFrame:
        """Keeps the chunk's last lines for the next, and returns the others. No record or console block is cut."""
        line_no = pl.col("line_no")
        starts = line_no.filter((line_no <= line_no.last() - REACH) & ~pl.col("is_folded"))
        self._first_line = console.last_gap(records.select(starts.max()).item() or self._first_line)
        self._kept_from = max(self._first_line - secrets.BLOCK_LINES, self._kept_from)
        kept = lines.filter(line_no >= self._kept_from)["text"]
        self._kept = pl.Series("text", kept.to_list())  # A slice would keep the whole chunk in memory.
        return records.head(records["line_no"].search_sorted(self._first_line))


def scanned(chunks: Iterable[Chunk], first_line: int = 1) -> Iterator[tuple[Scan | None, bool]]:
    """Each chunk's scan, and whether it is the last. With a core to spare, the next is scanned while one is in use."""
    scanner, remaining = Scanner(first_line), iter(chunks)
    waiting = deque(islice(remaining, 2))

    def scan_next() -> tuple[Scan | None, bool]:
        waiting.extend(islice(remaining, 2 - len(waiting)))  # Only the one after it shows whether a chunk is the last.
        return scanner.scan(waiting.popleft(), is_last=not waiting), not waiting

    if pl.thread_pool_size() == 1 or len(waiting) == 1:
        while waiting:
            yield scan_next()
        return
    with ThreadPoolExecutor(1) as thread:
        ahead = deque([thread.submit(scan_next)])
        while ahead:
            if not ahead[0].result()[1]:
                ahead.append(thread.submit(scan_next))
            yield ahead.popleft().result()


def _only_used(messages: pl.DataFrame, rows: pl.Series) -> pl.DataFrame:
    """Blanks the messages that no record has any more. Some are the unmasked text of lines that were masked."""
    unused = pl.repeat(True, messages.height, eager=True).scatter(rows, False).arg_true()
    return pl.DataFrame([messages[name].scatter(unused, None) for name in ("message", "process")])


def _numbered(blocks: Sequence[bytes], context: pl.Series, first_line: int) -> pl.DataFrame:
    """A row for each line: the index of its `source`, its `line_no` and its `text`. `context` comes first."""
    guard = [b"\n"] if blocks[0].startswith(b"x") else []  # Polars takes text that starts `x^` for a zlib stream.
    text = pl.read_lines(b"".join([*guard, *blocks]), name="text").to_series().slice(len(guard))
    ends = (text.str.len_bytes().cast(pl.Int64) + 1).cum_sum()
    stops = ends.search_sorted(pl.Series(accumulate(map(len, blocks))), side="right").cast(pl.Int64) + len(context)
    counts = stops - stops.shift(fill_value=0)
    sources = (
        pl.select(line_no=pl.int_ranges(first_line, first_line + counts)).with_row_index("source").explode("line_no")
    )
    return sources.with_columns(pl.concat([context, text], rechunk=True))


def _matched(said: pl.DataFrame) -> tuple[pl.DataFrame, Fields]:
    """Gives each message its event, by the shapes of core, of plugins or of the console. Also returns the fields."""
    messages, process = said["message"], said["process"]
    is_core, is_console = process.eq_missing(CORE), process.is_null() | process.eq_missing(UI)
    is_relayed = ~is_core & ~is_console
    by_kind: dict[type[Event], list[shapes.Matches]] = defaultdict(list)
    for among, family in ((is_core, CORE_SHAPES), (is_relayed, PLUGIN_SHAPES), (is_console, CONSOLE_SHAPES)):
        for found in shapes.match(messages, among, family):
            by_kind[found.shape.event].append(found)
    said = said.with_columns(
        *_events(by_kind, said.height),
        is_core=is_core,
        is_console=is_console,
        # Whether only Terraform or a provider can have written it, even if it fits no shape.
        shows_terraform=matching(process, rf"^(?:terraform-provi|sdk\.|{UI}$)", among=process.is_not_null() & ~is_core)
        | matching(messages, landmarks.CORE_ONLY, among=is_core)
        # In a JSON log, a provider's record with fields comes under any logger's name.
        | matching(messages, r" tf_(?:backend\.)?req_id=", among=is_core),
    )
    return said, {kind: shapes.fields_of(matches) for kind, matches in by_kind.items()}


def _events(by_kind: dict[type[Event], list[shapes.Matches]], height: int) -> pl.DataFrame:
    """For each message: its `event`, `is_proof` and `fields_row`."""
    ranges, rows = [], [pl.Series(dtype=pl.UInt32)]
    for kind, matches in by_kind.items():
        stops = list(accumulate(len(one.rows) for one in matches))
        for (shape, own, _), stop in zip(matches, stops, strict=True):
            ranges.append((kind.__name__, shape.is_proof, stop - len(own), stop))
            rows.append(own)
    found = pl.DataFrame(ranges, {"event": EVENT, "is_proof": pl.Boolean, "a": pl.UInt32, "b": pl.UInt32}, orient="row")
    found = found.select("event", "is_proof", fields_row=pl.int_ranges("a", "b", dtype=pl.UInt32)).explode("fields_row")
    nowhere = pl.repeat(None, height, dtype=pl.UInt32, eager=True)
    places = nowhere.scatter(pl.concat(rows), pl.int_range(found.height, dtype=pl.UInt32, eager=True))
    return found.select(pl.all().gather(places))

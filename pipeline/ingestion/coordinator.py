"""Hands out new and changed inputs to the workers as batches, and commits their rows as they come back."""

import time
from collections.abc import Sequence

from pipeline.ingestion.batches import Batch, BatchReport, Setup, grouped, weight
from pipeline.ingestion.big_files import PIECE_CHUNKS, CutFile, FilePiece, cut
from pipeline.ingestion.bookkeeper import Bookkeeper
from pipeline.ingestion.growth import Predecessors
from pipeline.ingestion.options import Options
from pipeline.ingestion.parser import ParsedSources
from pipeline.ingestion.pools import Pool, run_all
from pipeline.ingestion.summary import Summary
from pipeline.read.inputs import Input
from pipeline.read.zips import shares_of
from pipeline.settings import number_from_environment
from pipeline.store.ledger import Ledger
from pipeline.store.parts import Part
from pipeline.store.writer import Writer


class Coordinator:
    def __init__(self, writer: Writer, pool: Pool, options: Options, inputs: Sequence[Input]) -> None:
        self._writer, self._pool, self._options, self._inputs = writer, pool, options, inputs
        self._bookkeeper = Bookkeeper(Ledger(writer), inputs, options.labels, Summary())
        self._total = sum(item.size for item in inputs)
        self._done = 0
        self._to_read_again: list[Input] = []
        self._cut_files: dict[Input, CutFile] = {}

    def run(self) -> Summary:
        ledger = self._bookkeeper.ledger
        interval = number_from_environment("ETL_COMMIT_SECONDS", 30)
        committed_at = time.monotonic()
        pending = [item for item in self._inputs if not self._bookkeeper.count_if_unchanged(item)]
        self._advance(self._total - sum(item.size for item in pending))
        while pending:
            self._to_read_again = []
            tasks = self._tasks_for(pending)
            finished = self._done
            for report in run_all(tasks, self._pool, self._advance):
                finished += report.input_bytes
                self._advance(finished - self._done)
                if whole := self._joined(report.piece_of, report) if report.piece_of else report:
                    self._to_read_again += self._bookkeeper.accept(whole)
                if time.monotonic() - committed_at >= interval and ledger.is_changed:
                    ledger.commit()
                    committed_at = time.monotonic()
            pending = self._to_read_again
        self._pool.close()  # Frees the workers' memory before the commit loads DuckDB's catalog.
        if ledger.is_changed:
            ledger.commit()
        return self._bookkeeper.summary

    def _advance(self, count: int) -> None:
        self._done += count
        self._options.on_progress(min(self._done, self._total), self._total)

    def _tasks_for(self, inputs: Sequence[Input]) -> list[Batch | FilePiece]:
        ledger, pool = self._bookkeeper.ledger, self._pool
        folder = None if pool.is_remote else self._writer.staging
        setup = Setup(self._writer.rules, folder, self._options.limits)
        known = frozenset(filter(ledger.is_settled, ledger.sources))
        predecessors = Predecessors(ledger)

        # A file is divided only if it is large against one worker's fair share, as the others would then sit idle.
        fair_bytes = sum(item.size for item in inputs) / pool.size
        fair_weight = sum(map(weight, inputs)) / pool.size
        tasks: list[Batch | FilePiece] = []
        batched: list[Input] = []
        for item in inputs:
            is_big = item.size > max(fair_bytes, 2 * PIECE_CHUNKS * setup.chunk_bytes) and item not in self._cut_files
            cut_file = cut(item, setup, predecessors.of(item).get(item.label, [])) if is_big else None
            if cut_file is None:
                is_heavy = pool.size > 1 and weight(item) > fair_weight / 2
                batched += shares_of(item, setup.limits, setup.chunk_bytes, pool.size) if is_heavy else [item]
            elif cut_file.find.source_id in known:
                self._to_read_again += self._bookkeeper.accept(BatchReport([cut_file.find], ParsedSources()))
                self._advance(item.size)
            else:
                self._cut_files[item] = cut_file
                tasks += cut_file.pieces
        for group in grouped(batched, weight, setup.chunk_bytes, pool.size):
            earlier = {path: found for item in group for path, found in predecessors.of(item).items()}
            tasks.append(Batch(group, setup, known, earlier))
        return tasks

    def _joined(self, item: Input, piece: BatchReport) -> BatchReport | None:
        """The whole file's report, once its last piece is in."""
        parts = [Part(part.table, part.staged_in(self._writer.staging)) for part in piece.parsed.parts]
        if not self._cut_files[item].collect(ParsedSources(piece.parsed.statuses, parts)):
            return None
        if (whole := self._cut_files[item].joined()) is None:
            self._to_read_again.append(item)
        return whole

"""Reads a run's walks and their visits, from the log and then from the console."""

from pipeline.derive.era import Era
from pipeline.derive.identity import Identity
from pipeline.derive.walks.model import Walks
from pipeline.derive.walks.progress import add_progress
from pipeline.derive.walks.starts import WalkStarts
from pipeline.derive.walks.visits import VisitPairing
from pipeline.runs.run import Run


def read_walks(run: Run, identity: Identity, era: Era) -> Walks:
    starts = WalkStarts(run)
    pairing = VisitPairing(run, identity, starts)
    add_progress(run, identity, era, starts, pairing)
    walks = starts.finish()
    visits = [visit for walk in walks for visit in walk.visits]
    for same_address in pairing.by_address.values():
        same_address.sort(key=lambda visit: visit.start.seq)
    return Walks(walks, visits, pairing.by_address, pairing.steps, pairing.is_torn)

"""Which members of a zip are worth reading, and how several workers share them."""

import re
import zipfile
from dataclasses import replace
from itertools import accumulate, groupby

from pipeline.read.inputs import Input, Share
from pipeline.read.limits import Limits

ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
# Members that are never logs: `.git/HEAD`, and macOS's `__MACOSX/...` and `._run.log`.
CLUTTER = re.compile(r"(^|/)(\.git/|__MACOSX/|\._)")
_MOST_SHARES_A_WORKER = 4  # More would cost time, as each share reads the zip's whole list of members.


def members_of(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """GitHub Actions packs each job twice: whole as `0_job.txt`, and by step as `job/3_step.txt`. We read the whole."""
    jobs = {match[1] for name in archive.namelist() if (match := re.fullmatch(r"-?\d+_([^/]+)\.txt", name))}

    def is_step(name: str) -> bool:
        step = re.fullmatch(r"([^/]+)/-?\d+_[^/]+\.txt", name)
        return step is not None and step[1] in jobs

    return [
        one for one in archive.infolist() if not (one.is_dir() or CLUTTER.search(one.filename) or is_step(one.filename))
    ]


def shares_of(item: Input, limits: Limits, least_bytes: int, workers: int) -> list[Input]:
    """Divides a large zip among workers, as ranges of members with about equal text. Any other input stays whole."""
    members = [] if item.is_pipe or item.error or item.share else _members_if_zip(item)
    total = sum(member.file_size for member in members)
    if not least_bytes < total <= limits.unpacked_bytes(item.size):
        return [item]
    count = workers * min(max(total // least_bytes // workers, 1), _MOST_SHARES_A_WORKER)
    ends = accumulate(member.file_size for member in members)
    middles = [end - member.file_size // 2 for end, member in zip(ends, members, strict=True)]
    ranges = [list(group) for _, group in groupby(range(len(members)), lambda n: middles[n] * count // (total + 1))]
    return [
        replace(
            item,
            size=sum(members[n].compress_size for n in indexes),
            share=Share(range(indexes[0], indexes[-1] + 1), sum(members[n].file_size for n in indexes), len(ranges)),
        )
        for indexes in ranges
    ]


def _members_if_zip(item: Input) -> list[zipfile.ZipInfo]:
    try:
        with item.open() as file:
            return members_of(zipfile.ZipFile(file)) if file.read(4) in ZIP_MAGIC else []
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return []  # Reading it whole will name the cause.

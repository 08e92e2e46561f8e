"""The tables of what was ingested, where it came from, and what users said about it. Ingestion fills them itself."""

from pipeline.tables.schema import BOOLEAN, INTEGER, SOURCE_ID, TEXT, TEXT_LIST, TIMESTAMP, Column, Table

SOURCES = Table(
    "sources",
    "distinct input content",
    ("source_id",),
    (
        Column("source_id", TEXT, "Start of the SHA-256 of the unmasked bytes; of the path if they could not be read."),
        Column("path", TEXT, "Its first location."),
        Column("bytes", INTEGER, "Size after unpacking."),
        Column("status", TEXT, "What became of it.", ("ingested", "skipped", "failed")),
        Column("reason", TEXT, "Why it was skipped or failed."),
        Column("parser_version", INTEGER, "The parser that read it. A newer one tries a skipped source again."),
        Column("lines", INTEGER, "Lines stored."),
        Column("masked", INTEGER, "Secrets masked in them."),
    ),
)

LOCATIONS = Table(
    "locations",
    "place where a source was found",
    ("source_id", "path"),
    (
        SOURCE_ID,
        Column("path", TEXT, "Absolute path or URL; `!/` leads into an archive or a gist, `#` to an issue."),
        Column("url", TEXT, "The issue's URL."),
        Column("title", TEXT, "The issue's title."),
        Column("reported_at", TIMESTAMP, "When the issue was opened, in UTC."),
        Column("revised_at", TIMESTAMP, "When its last comment was made, in UTC. An older export replaces nothing."),
    ),
)

LINES = Table(
    "lines",
    "line of an ingested source",
    ("source_id", "line_no"),
    (
        SOURCE_ID,
        Column("line_no", INTEGER, "From 1."),
        Column("text", TEXT, "Decoded and masked, with its wrappers still on. Every later table derives from it."),
        Column("run_id", TEXT, "Null for text before a run's first line."),
        Column("logged_at", TIMESTAMP, "The envelope's time, as written."),
        Column("level", TEXT, "The envelope's level.", ("TRACE", "DEBUG", "INFO", "WARN", "ERROR")),
        Column("process", TEXT, "`core`, `ui`, or a plugin's file name or logger. Null with no envelope."),
    ),
)

MARKS = Table(
    "marks",
    "crash or error that a user tied to an issue",
    ("source_id", "line_no"),
    (
        SOURCE_ID,
        Column("line_no", INTEGER, "The line of the panic or error. The mark covers whatever signature that has."),
        Column("issue", TEXT, "The issue's URL."),
        Column("program", TEXT, "The program that `fixed_in` is a version of."),
        Column("fixed_in", TEXT, "The first version with the fix."),
        Column("marked_at", TIMESTAMP, "When, in UTC. Of several marks on one signature, the latest holds."),
        Column("error_id", TEXT, "The error. Null for a mark on a panic."),
    ),
)

LABELS = Table(
    "labels",
    "label of a source",
    ("source_id", "key"),
    (
        SOURCE_ID,
        Column("key", TEXT, "The part of `--label KEY=VALUE` before the first `=`."),
        Column("value", TEXT, "The latest value given for that key."),
    ),
)

ISSUES = Table(
    "issues",
    "issue of a tracker or an export, with or without a log",
    ("url",),
    (
        Column("url", TEXT, "The issue's page."),
        Column("number", INTEGER, "Its number in its repository."),
        Column("title", TEXT, "With secrets masked."),
        Column("state", TEXT, "Null if no export had it.", ("open", "closed")),
        Column("state_reason", TEXT, "Why: `completed`, `not_planned`, `duplicate` or `reopened`."),
        Column("created_at", TIMESTAMP, "When it was opened, in UTC."),
        Column("closed_at", TIMESTAMP, "When it was closed, in UTC."),
        Column("labels", TEXT_LIST, "The names of its labels in the tracker. Null if no export had them."),
        Column("duplicate_of", TEXT, "The URL of the issue that it repeats, which may itself be a duplicate."),
        Column("fixed_in", TEXT, "The first version with the fix, of the program in `repository`."),
        Column("fixed_in_from", TEXT, "What says so.", ("milestone", "comment")),
        Column("source_id", TEXT, "Its body and comments. Null if they hold no log."),
        Column("log_links", TEXT_LIST, "Gists and attachments that it links to. `linked_logs` has their logs."),
        Column("repository", TEXT, "`owner/name`, in lower case."),
        Column("updated_at", TIMESTAMP, "The latest time that its export shows. An older export changes nothing."),
        Column("path", TEXT, "Where it was last read: the export or repository, `#` and its number."),
    ),
)

POSTS = Table(
    "posts",
    "body of, or comment on, an issue that holds a log",
    ("issue_url", "first_line"),
    (
        SOURCE_ID,
        Column("issue_url", TEXT, "The issue. Two issues with the same text share a source."),
        Column("first_line", INTEGER, "1 for the body. A source's posts cover all its lines."),
        Column("last_line", INTEGER, "Its last line."),
        Column("url", TEXT, "The comment's URL. The issue's for its body, or if the export has none."),
        Column("created_at", TIMESTAMP, "When it was written, in UTC."),
    ),
    is_internal=True,
)

LINKED_LOGS = Table(
    "linked_logs",
    "link in an issue, and file behind it",
    ("issue", "url", "linked_file"),
    (
        Column("issue", TEXT, "The URL of the issue that has the link."),
        Column("url", TEXT, "The link to a gist or an attachment, without its query."),
        Column(
            "status",
            TEXT,
            "`skipped` holds no log, `gone` got a 404, and `failed` is tried again by the next ingest.",
            ("ingested", "skipped", "gone", "failed", "not_followed"),
        ),
        Column("reason", TEXT, "Why it was not ingested."),
        Column("source_id", TEXT, "The log. Null unless it was ingested."),
        Column("linked_file", TEXT, "The file's URL; `!/` leads into a gist or an archive. The link, if it gave none."),
        Column("post_url", TEXT, "The URL of the first comment that has the link, or the issue's."),
        Column("posted_at", TIMESTAMP, "When that was written, in UTC."),
        Column("is_in_comment", BOOLEAN, "False if the link is in the issue's body."),
        Column("stated_programs", TEXT_LIST, "The programs whose versions the report states."),
        Column("stated_versions", TEXT_LIST, "Those versions, in the same order. They apply where the log has none."),
    ),
)

TRACKERS = Table(
    "trackers",
    "repository whose issues were read from GitHub",
    ("url",),
    (
        Column("url", TEXT, "The repository's page."),
        Column("repository_id", INTEGER, "GitHub's, which stays when the repository is renamed."),
        Column("read_until", TIMESTAMP, "The next ingest asks for the issues that changed since then, in UTC."),
        Column("parser_version", INTEGER, "The parser that read them. A newer one reads them all again."),
    ),
    is_internal=True,
)

INPUTS = Table(
    "inputs",
    "source that an input file held when it was last read",
    ("path", "source_id"),
    (
        SOURCE_ID,
        Column("path", TEXT, "The file, which may be an archive."),
        Column("stamp", TEXT, "Its size and times. While they are unchanged, it is not read again."),
    ),
    is_internal=True,
)

# The tables that cannot be derived from `lines`. A new table or column here needs a new FORMAT in `settings.py`, or an
# older release would drop it. LINKED_LOGS and TRACKERS are exceptions: a release that drops one drops both, and the
# next ingest of the tracker then fills them again.
LEDGER_TABLES = (SOURCES, LOCATIONS, MARKS, LABELS, ISSUES, POSTS, INPUTS, LINKED_LOGS, TRACKERS)

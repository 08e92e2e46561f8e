"""Secrets are planted as `@@`, which stands for a value of the test's own making."""

import html
import json
import random
import re
import shutil
import string
from pathlib import Path

import polars as pl
import pytest
from pyarrow import parquet
from support import CORPUS, ask, log_text, stored

import pipeline
from pipeline.ingestion import in_memory
from pipeline.scan import secrets
from pipeline.tables import PARSED

SECRET = "Zq7xPlanted9Value"
KEY_LINE = SECRET * 3 + "AbC+/dEfGhIjK"
PLUGIN = "2024-01-02T03:04:05.678Z [DEBUG] provider.terraform-provider-acme_v1.0.0: "
CORE = "2024-01-02T03:04:05.678Z [INFO]  "

PLANTED = [
    PLUGIN + "Authorization: Bearer @@",
    PLUGIN + "Authorization: AWS4-HMAC-SHA256 Credential=@@/20240102, SignedHeaders=host, Signature=@@",
    PLUGIN + "Cookie: theme=dark; session=@@; lang=en; other=@@",
    PLUGIN + "Set-Cookie: id=@@; Path=/",
    PLUGIN + "X-Amz-Security-Token: @@",
    PLUGIN + "X-Auth-Key: @@",
    PLUGIN + 'HTTP Request Sent: http.request.header.authorization="Basic @@" tf_rpc=ReadResource',
    PLUGIN + 'headers: http.Header{"Private-Token":[]string{"@@"}} map[X-Vault-Token:[@@]]',
    PLUGIN + "config: {User:admin Password:@@ Port:5432}",
    PLUGIN + '{"UserName":"a","MasterUserPassword":"with space @@","SecretString":"{\\"db\\":\\"@@\\"}"}',
    PLUGIN + 'body="{\\"client_secret\\": \\"@@\\"}"',
    PLUGIN + '[{"name":"DB_PASSWORD","value":"@@"}]',
    PLUGIN + "<SecretAccessKey>@@</SecretAccessKey><SessionToken>@@</SessionToken>",
    PLUGIN + "Action=CreateDBInstance&MasterUserPassword=@@&Version=2014",
    PLUGIN + "Server=db;Uid=sa;Pwd=@@;AccountKey=@@==",
    CORE + "pwd=@@",
    PLUGIN + "GET https://bucket.example.com/o?X-Amz-Signature=@@&a=1 https://x.example.com/c?sv=1&sig=@@",
    PLUGIN + "dial admin:@@@tcp(db:3306)/app",
    PLUGIN + "using " + "AKIA" + "ZQ7XPLANTED9VALU",
    PLUGIN + "ghp" + "_@@@@ glpat" + "-@@ xoxb" + "-@@ abc.atlasv1" + ".@@@@ hvs" + ".@@@@ eyJ" + "@@.@@.@@",
    PLUGIN + "  |   password: @@",
    PLUGIN + "Response: http.body.token=\n  | @@\n  | @@",
    CORE
    + 'CLI args: []string{"terraform", "plan", "-var", "db=@@", "-var=list=[\\"@@\\"]", "-backend-config=conn=@@"}',
    CORE + 'TF_CLI_ARGS value: "-var \'db=a @@\' -backend-config=\\"k=@@\\""',
    CORE + 'vertex "acme_widget.a" error: cannot reach postgres://admin:@@@db.example.com/app',
    CORE + "cloning git::https://@@@@@example.com/repo.git",
    CORE + 'acme_widget.a: Diff: {"password":*terraform.ResourceAttrDiff{Old:"", New:"@@", NewComputed:false}}',
    '      - .password: planned value cty.StringVal("@@") does not match config value cty.NullVal(cty.String)',
    "Running command: terraform apply -var db=@@ -var 'two=a @@' -var three=\"a @@\"",
    "+ export TF_VAR_db=@@",
    '  password: "@@" => "new @@"',
    '      \x1b[33m~\x1b[0m admin_password = \x1b[0m"@@" \x1b[33m->\x1b[0m "@@2"',
    '      + api_key = "(@@)"',
    "      + user_data = <<-EOT\n            echo @@\n        EOT",
    f'      + key = "-----BEGIN RSA PRIVATE KEY-----\\n{KEY_LINE}\\n-----END RSA PRIVATE KEY-----"',
    f"{PLUGIN}-----BEGIN PRIVATE KEY-----\n{PLUGIN}{KEY_LINE}\n{CORE}Starting graph walk: walkPlan\n"
    f"{PLUGIN}{KEY_LINE}\n{PLUGIN}Zq7xPlanted9\n{PLUGIN}-----END PRIVATE KEY-----",
    json.dumps({"@level": "info", "@message": 'CLI args: []string{"terraform", "-var", "a=@@", "-var=b=@@", "-x"}'}),
    '{"@level":"info","outputs":{"db_password":{"sensitive":true,"type":"string","value":"@@"}},"type":"outputs"}',
    PLUGIN
    + '{"Name":"/app/db","Type":"SecureString","Value":"@@"} {"ParameterKey":"DbPassword","ParameterValue":"@@"}',
    PLUGIN
    + 'db_password_prod=@@ GITHUB_TOKEN_RO=@@(x) passwords = ["@@", "@@"] curl -u admin:@@ https://a:x/@@@example.com',
    '      + secrets = {\n          + "db" = "@@"\n        }',
    '      + secret_string = jsonencode(\n            {\n              + db = "@@"\n            }\n        )',
    '          + name  = "DB_PASSWORD"\n          + value = "@@"',
    json.dumps(
        {
            "@level": "debug",
            "@message": 'sent {"token":"@@"}',
            "@timestamp": "2024-01-02T03:04:05.678000Z",
            "api_key": "@@",
        }
    ),
    f"{PLUGIN}panic: login failed with password=@@\n{PLUGIN}goroutine 1 [running]:\n{PLUGIN}main.main()",
]
FOLDER = Path(__file__).parent / "secrets"
WHOLE = (FOLDER / "harmless.txt").read_text().splitlines()
MESSAGES = [
    message.replace("@@", SECRET).replace("@bytes@", ", ".join(map(hex, SECRET.encode()))).splitlines()[1:]
    for message in re.split(r"(?m)^(?=# )", (FOLDER / "messages.txt").read_text())[3:]
]
LOG = "\n".join([CORE + "Terraform version: 1.7.0", *WHOLE, *PLANTED, ""]).replace("@@", SECRET)


def leaks(text):
    return [line for line in text.splitlines() if re.search("(?i)zq7xplanted9|0x5a, 0x71|4815162342", line)]


def go_json(**record):
    text = json.dumps(record, separators=(",", ":"))
    return text.replace("<", "\\u003c").replace(">", "\\u003e").replace("&", "\\u0026")


def json_record(message, module="provider.terraform-provider-acme_v1.0.0", **fields):
    return go_json(
        **{"@level": "debug", "@message": message, "@module": module, "@timestamp": "2024-01-02T03:04:05Z"}, **fields
    )


def interleaved(lines, other):
    return [each for line in lines for each in (line, other)]


FIELDS = "tf_req_id=Kept timestamp=2024-01-02T03:04:05.678Z"
FORMS = {
    "console": lambda lines: [*lines, "Error: Kept"],
    "line by line": lambda lines: interleaved(
        [PLUGIN + line for line in lines], CORE + 'vertex "Kept": visit complete'
    ),
    "one record": lambda lines: [PLUGIN + "[DEBUG] Dump:", *lines, "-" * 50 + ": " + FIELDS],
    "hclog block": lambda lines: [
        PLUGIN + "Sent:",
        "  body=",
        *("  | " + line for line in lines),
        '   a="Kept" ' + FIELDS,
    ],
    "hclog string": lambda lines: [f"{PLUGIN}Sent: body={json.dumps(chr(10).join(lines))} {FIELDS}"],
    "CI, in colour": lambda lines: [
        f"2024-01-02T03:04:05.1234567Z \x1b[1m{PLUGIN}\x1b[0m{line}\x1b[0m" for line in lines
    ],
    "unknown prefix": lambda lines: [f"runner 7 ~ {PLUGIN}{line}" for line in lines],
    "Terragrunt": lambda lines: interleaved(
        ["03:04:05.678 STDOUT [db] tofu: " + line for line in lines], '03:04:05.678 STDOUT [vpc] tofu:     a = "Kept"'
    ),
    "JSON, line by line": lambda lines: interleaved(map(json_record, lines), json_record('"Kept"', module="core")),
    "JSON message": lambda lines: [json_record("\r\n".join(lines), tf_req_id="Kept")],
    "JSON field": lambda lines: [json_record("Sent", body="\n".join(lines), tf_req_id="Kept")],
    "JSON in JSON": lambda lines: [json_record("Sent", text=go_json(a=go_json(b="\n".join(lines)), c="Kept"))],
    "XML entities": lambda lines: [json_record("Sent", body=f"<b>Kept</b><a>{html.escape(chr(10).join(lines))}</a>")],
}


def redacted(tmp_path, lines):
    (tmp_path / "a.log").write_text("\n".join(lines) + "\n")
    return "".join(in_memory.redacted(str(tmp_path / "a.log"))).splitlines()


@pytest.mark.parametrize("form", FORMS)
def test_what_a_message_says_is_masked_however_it_is_written(tmp_path, form):
    start = json_record("[DEBUG] Next") if "JSON" in form else PLUGIN + "[DEBUG] Next"
    # XML quotes documents, and never a dump.
    messages = [lines for lines in MESSAGES if "XML" not in form or not re.search("HTTP/|RESPONSE|Putting", str(lines))]
    lines = [line for message in messages for line in (*FORMS[form](message), start, "╵")]
    masked = redacted(tmp_path, lines)
    assert leaks("\n".join(masked)) == []
    assert [new for old, new in zip(lines, masked, strict=True) if old.count("Kept") != new.count("Kept")] == []
    assert [json.loads(new).keys() for new in masked if new.startswith('{"@')] == [
        json.loads(old).keys() for old in lines if old.startswith('{"@')
    ]
    assert redacted(tmp_path, masked) == masked


@pytest.mark.parametrize("form", FORMS)
def test_names_causes_and_ids_stay_whole_however_they_are_written(tmp_path, form):
    lines = [line for harmless in WHOLE for line in FORMS[form]([harmless])]
    assert [line for line in redacted(tmp_path, lines) if "[masked]" in line] == []


def test_a_record_that_names_a_secret_store_loses_its_body_and_keeps_its_fields(tmp_path):
    body = json.dumps({"Name": "Kept", "Anything": SECRET})
    call = 'rpc.method="Secrets Manager/GetSecretValue"'
    lines = [
        f"{PLUGIN}HTTP Response Received: {call}",
        "  http.response.body=",
        f"  | {body}",
        f"   http.status_code=Kept {FIELDS}",
        f"{PLUGIN}HTTP Request Sent: http.request.body={body} aws.operation=PutParameter {FIELDS}",
        f'{PLUGIN}HTTP Response Received: http.response.body="{body}" aws.operation=Decrypt {FIELDS}',
        f"{PLUGIN}Sending HTTP Request: tf_http_req_body={json.dumps(body)} tf_http_req_uri=/api/v1/secrets {FIELDS}",
        json_record("HTTP Request Sent", **{"http.request.body": body, "rpc.method": "KMS/Encrypt"}),
    ]
    assert redacted(tmp_path, lines) == [line.replace(SECRET, "[masked]") for line in lines]


def generated(chance, length, alphabet=string.ascii_letters + string.digits):
    return "".join(chance.choices(alphabet, k=length))


def test_a_generated_value_goes_under_any_name_and_in_any_command(tmp_path):
    places = [
        '      + activation_code = "{}"',
        '      ~ endpoint = "https://events.example.com/integration/{}/enqueue" -> null',
        '          + "{}",',
        "acme_vm.a (remote-exec): {}",
        'acme_vm.a (local-exec): Executing: ["/bin/sh" "-c" "unheard-of -z {}"]',
        "+ echo {}",
        PLUGIN + '{{"id":"a1b2c3","name":"partner","value":"{}"}}',
        PLUGIN + "<Seed>{}</Seed>",
    ]
    chance = random.Random(21)
    values = [generated(chance, chance.choice([24, 32, 44])) for _ in range(40)]
    values += [generated(chance, 32, "0123456789abcdef") for _ in range(10)]
    lines = redacted(tmp_path, [place.format(value) for place in places for value in values])
    assert lines == [place.format("[masked]") for place in places for _ in values]


def test_a_plain_word_goes_where_only_a_secret_can_stand(tmp_path):
    places = [
        '      + password = "{}"',
        '      + client_secret = "{}"',
        "$ echo {} | docker login -u ci --password-stdin",
        "$ echo 'root:{}' | chpasswd",
        "$ sqlcmd -S db -U sa -P {} -Q x",
        "$ redis-cli -h cache -a {} ping",
        "$ htpasswd -bc auth admin {}",
        "$ keytool -list -storepass {} -noprompt",
        "$ kubectl create secret generic db --from-literal=url={}",
        "$ aws ssm put-parameter --value {} --type SecureString",
        "$ terraform apply -var db_password={}",
        "$ terraform import random_password.db {}",
        'random_password.db: Importing from ID "{}"...',
        "::add-mask::{}",
        "define('DB_PASSWORD', '{}');",
    ]
    lines = redacted(tmp_path, [place.format("walrus") for place in places])
    assert lines == [place.format("[masked]") for place in places]


def test_a_data_url_and_a_marked_token_go_even_in_a_sentence(tmp_path):
    chance = random.Random(3)
    tokens = [prefix + generated(chance, 40) for prefix in ("pypi-", "hf_", "glagent-", "shpat_", "sk_test_", "AKCp")]
    lines = [f"Error: cannot use {token} here" for token in (*tokens, "data:text/plain;base64,a2luZDogQ29uZmlnCg==")]
    masks = [*["[masked]"] * len(tokens), "data:text/plain;base64,[masked]"]
    assert redacted(tmp_path, lines) == [f"Error: cannot use {mask} here" for mask in masks]


def test_a_routine_line_is_searched_if_it_has_a_key_or_another_line_torn_into_it(tmp_path):
    token = "ghp_" + generated(random.Random(4), 36)
    lines = [
        'vertex "acme_hook.a[\\"@@\\"]": visit complete',
        'AttachSchemaTransformer: attaching resource schema to acme_hook.a["@@"]',
        'dag/walk: added new vertex: "acme_ho      + password = "@@"',
        f"Resource state not found for no{PLUGIN}password=@@",
    ]
    planted = [CORE + line.replace("@@", token) for line in lines]
    assert redacted(tmp_path, planted) == [CORE + line.replace("@@", "[masked]") for line in lines]


def test_a_password_goes_if_it_starts_like_a_port_or_stands_in_lower_case_sql(tmp_path):
    lines = {
        "curl -u alice:@@ https://acme.example": "1234-fakepw",
        "mysql -h db -p@@ orders": "1-fakepw",
        "create user alice identified by '@@';": "hunter2",
        "alter role alice login password '@@';": "hunter2",
        "sshpass -e ssh -p 2222 acme.example": "",
    }
    planted = [line.replace("@@", secret) for line, secret in lines.items()]
    assert redacted(tmp_path, planted) == [line.replace("@@", "[masked]") for line in lines]


def test_a_number_in_a_json_record_becomes_a_string(tmp_path):
    (line,) = redacted(tmp_path, [json_record("a password='cut", password=4815162342, tf_req_id="1")])
    assert line == json_record("a password='[masked]", password="[masked]", tf_req_id="1")


def test_the_masks_are_the_same_wherever_a_chunk_is_cut(tmp_path, monkeypatch):
    endless = ['"lease_duration": 0,', *[' "a": 1,'] * 150, '"data": {', *[f' "b": "{SECRET}",'] * 100]
    lines = [line for message in (*MESSAGES, endless) for line in FORMS["line by line"](message)[::2]]
    whole = redacted(tmp_path, lines)
    monkeypatch.setenv("ETL_CHUNK_MB", "0.002")
    assert redacted(tmp_path, lines) == whole


@pytest.mark.parametrize("name", ["excerpt-heredoc.log", "excerpt-collection.log"])
@pytest.mark.parametrize("form", ["boxed", "with no box", "as pasted configuration"])
@pytest.mark.parametrize("prefix", ["", "agent-7> "])
def test_a_block_that_never_closes_erases_nothing_below_it(tmp_path, name, form, prefix):
    lines = (FOLDER / name).read_text().splitlines()
    if form == "with no box":
        lines = [line.removeprefix("│ ") for line in lines if line not in ("╷", "╵")]
    elif form == "as pasted configuration":
        lines = [lines[5].partition("12: ")[2], *lines[9:]]
    lines = [prefix + line for line in lines]
    assert redacted(tmp_path, lines) == lines


def test_masking_changes_no_answer_about_any_log(corpus_store, tmp_path, monkeypatch):
    masked = shutil.copytree(corpus_store, tmp_path / "masked", symlinks=True)
    pipeline.ingest(FOLDER.glob("*.log"), store=masked, jobs=1)
    monkeypatch.setattr(secrets, "masked_lines", lambda lines, among: {})
    pipeline.ingest([*CORPUS, *FOLDER.glob("*.log")], store=tmp_path / "bare", jobs=1)
    names = [table.name for table in PARSED.values() if "run_id" in table.schema and not table.is_internal]
    counts = " union all ".join(f"select '{name}', run_id, count(*) from {name} group by all" for name in names)
    assert ask(masked, f"{counts} order by all") == ask(tmp_path / "bare", f"{counts} order by all")


@pytest.mark.parametrize("chunk_mb", ["32", "0.001"])
def test_no_planted_secret_reaches_any_file_of_the_store(tmp_path, monkeypatch, chunk_mb):
    monkeypatch.setenv("ETL_CHUNK_MB", chunk_mb)
    export = [
        {
            "body": log_text("terraform-1.5.7-core-panic.log"),
            "title": f"token={SECRET}",
            "url": "https://example.com/issues/1",
        }
    ]
    store = stored(tmp_path, {"a.log": LOG, **({"issues.json": json.dumps(export)} if chunk_mb == "32" else {})})
    parts = list(store.glob("snapshots/*/*/*.parquet"))
    assert len(parts) > 15
    assert [leak for part in parts for leak in leaks(pl.read_parquet(part).write_ndjson())] == []
    assert ask(store, "select message from panics where origin = 'provider'") == [
        ("login failed with password=[masked]",)
    ]
    assert ask(store, "select walk from walks where known_by = 'log'") == [("plan",)]


def test_a_secret_in_a_process_name_stays_out_of_the_parts_dictionaries(tmp_path):
    store = stored(tmp_path, {"a.log": f"2024-01-02T03:04:05.678Z [INFO]  sdk.{'npm_' + 'a' * 36}: Hello\n{LOG}"})
    (part,) = store.glob("current/lines/*.parquet")
    (processes,) = parquet.read_table(part, read_dictionary=["process"])["process"].chunks
    names = processes.dictionary.to_pylist()
    assert "core" in names and not any("npm_" in name for name in names)


def test_redact_masks_the_same_and_leaves_names_and_frames_whole(etl, tmp_path):
    homes = "/home/jdoe/.terraformrc /Users/jdoe/go C:\\Users\\J Doe\\infra\n"
    redacted = etl("redact", "-", input=LOG + homes).stdout
    assert leaks(redacted) == []
    assert redacted.splitlines()[1 : len(WHOLE) + 1] == WHOLE
    assert redacted.endswith("/home/user/.terraformrc /Users/user/go C:\\Users\\user\\infra\n")
    assert etl("redact", "-", input=redacted).stdout == redacted
    summary = etl("ingest", "-", store=tmp_path, input=LOG).stdout
    assert f"{redacted.count('[masked]')} secrets masked" in summary


def test_every_key_is_masked_in_every_syntax(etl):
    words = "password passwd pass passphrase secret token api_key access_key secret_key private_key credentials"
    snake = [f"{start}{word}{end}" for word in words.split() for start in ("db_", "my-app-") for end in ("", "_2")]
    camel = ["password", "adminPassword", "ClientSecret", "AccessToken", "apiKey", "SecretAccessKey", "authToken"]
    keys = [*snake, *map(str.upper, snake), *camel]
    syntaxes = [
        "K=@@",
        'K="@@"',
        "K = '@@'",
        '{"K":"@@"}',
        '{\\"K\\": \\"@@\\"}',
        "<K>@@</K>",
        "  K: @@",
        '~ K = "a" -> "@@"',
    ]
    lines = [PLUGIN + syntax.replace("K", key).replace("@@", SECRET) for key in keys for syntax in syntaxes]
    redacted = etl("redact", "-", input="\n".join(lines)).stdout
    assert leaks(redacted) == []
    assert len(redacted.splitlines()) == len(lines)

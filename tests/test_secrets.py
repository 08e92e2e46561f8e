"""Secrets are planted as `@@`, which stands for a value of the test's own making."""

import json

import polars as pl
import pytest
from pyarrow import parquet
from support import ask, log_text, stored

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
WHOLE = [
    'vertex "var.aws_secret_key": starting visit (*terraform.NodeRootVariable)',
    "random_password.db: Creating...",
    "random_password.password: Creation complete after 0s [id=none]",
    "2016/01/02 03:04:05 [ERROR] root: eval: *terraform.EvalRefresh, err: acme_secret.token: unexpected EOF",
    'module.a["secret"].acme_token.api_key: Refreshing state... [id=1]',
    "github.com/example/terraform-provider-acme/secret.(*Token).Password(0xc000123456, {0x1, 0x2})",
    "\t/src/internal/service/secretsmanager/token.go:12 +0x1a",
    "Error: refreshing token: EOF",
    "Error: fetching credentials: 401",
    "2016/01/02 03:04:05 terraform-provider-onepassword: \t/src/item.go:12",
    "https://example.com:443/module@v1.2.3",
    "Error: reading secret: access denied for this role",
    "      + password = (sensitive value)",
    '      + secret_id = "app/db"',
    "  12:   token = var.api_token",
    "arn:aws:secretsmanager:eu-west-1:111111111111:secret:app-AbCdEf",
    "git::ssh://git@example.com/repo.git",
    "terraform init -backend-config=backend.hcl -var-file=prod.tfvars",
]
LOG = "\n".join([CORE + "Terraform version: 1.7.0", *WHOLE, *PLANTED, ""]).replace("@@", SECRET)


def leaks(text):
    return [line for line in text.splitlines() if "zq7xplanted9" in line.lower()]


@pytest.mark.parametrize("chunk_mb", ["32", "0.0004"])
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

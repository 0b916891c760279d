"""Credentials and home folders stay out of what is stored and shown. Every secret here is made up."""

import json

import pytest

from gpulore.support.redaction import redact
from tests.files import write

SECRET = "Fake1Fake2"
COMMANDS = [
    "HF_TOKEN={} python a.py",
    "AWS_SECRET_ACCESS_KEY='{}' run",
    "WANDB_KEY={}; run",
    "PGPASSWORD={} psql",
    "docker run --env=OPENAI_API_KEY={} image",
    "vllm serve --api-key {} --port 8000",
    "run --hf_token={}",
    'run --password "{} and more"',
    "run ['--token', '{}']",
    "pip install -i https://user:{}@index.example.org/simple",
    "git clone https://{}@example.org/a.git",
    "redis://:a@{}@example.org:6379/0",
    "scp user:{}@example.org",
    "curl -u user:{} example.org",
    "curl -H 'Authorization: Bearer {}'",
    "curl -H 'Authorization: Basic {}'",
    'curl -H "X-Api-Key: {}"',
    """run --config '{{"apiKey": "{}"}}'""",
    'run --config "{{\\"api_key\\": \\"{}\\"}}"',
    "wget https://example.org/a?x=1&token={}&y=2",
    "wget https://example.org/a?X-Amz-Signature={}",
    "docker login -u me -p {}",
    "DB_PASSWORD=a&b,c){} run",
    'run --password "it\'s {}"',
    "HF_TOKEN_2={0} run --key {0}",
    """run --headers '{{"Authorization": "Basic {}"}}'""",
    "aws configure set aws_secret_access_key {}",
    "wandb login {}",
    "redis-cli -h db -a {} ping",
    """python -c 'login(token = "{}")'""",
    """python -c 'os.environ["HF_TOKEN"]="{}"'""",
    "run 'Uid=a;Pwd={0};' --pass {0} --api-keys {0}",
    "HFTOKEN={} run",
    "SLACK_WEBHOOK=https://example.org/services/{} run",
    "curl -H 'Cookie: a=1; session={}'",
    "curl -H 'apikey: {}'",
    "run --header 'Authorization=Bearer {}'",
    "echo {} | docker login --password-stdin",
    "run '-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----'",
    "run --api-key \\\n  {}",
    "run hf_{0}{0}{0}{0}",
    "vllm serve --api-key first {0} '{0}b' {0}c --port 8000",
    "run --api-key $FIRST {}",
    "run ['--api-key', 'first', '{}']",
    "wget https://example.org/a?next=%2Fb%3Ftoken%3D{}%26y%3D2",
    "wget https://example.org/a?x=%20&private%5Ftoken={}",
    "wget https://example.org/a?h=Authorization%3A%20Bearer%20{}",
    "run https%3A%2F%2Fuser%3A{}%40example.org",
    "run hf%5F{0}{0}{0}{0}",
]
ORDINARY = [
    "run --max-tokens 128 --tokenizer gpt2 --eos-token '</s>' --stop-token END --num-key-value-heads 8",
    "TOKENIZERS_PARALLELISM=false USE_AUTH=1 run max_new_tokens=5 time_per_output_token=3.5ms sort_key=name",
    "run --api-key $KEY --token ${HF_TOKEN} --no-auth bench.py https://me:$PASSWORD@example.org",
    "docker run -u 1000:1000 -p 8000:8000 image:tag@sha256:abc python -u bench.py:run",
    "pkg:pypi/torch@2.6 git+ssh://git@example.org/a.git@v1 https://example.org:8443/home/a@b",
    "first-token: broken. 3 requests made no token: measure again. The bearer of the token is slow",
    "run --model hf_GPT2 key_cache_dtype=float8_e4m3fn --tokenizer Llama3Instruct --key-file Keys/Id1.pem",
    "HF_TOKEN is missing; docker login registry1.example.org; token = sample(logits); pad_token = '<pad>'",
    "run --token $T bench.py --api-key $K org/Llama-3 --password $P 8000 --eos-token END Llama3Instruct",
    "run --api-key $K batch=16 at 50%25 https://example.org/a%20b?max%5Ftokens=128",
    "void at::native::kernel<4, at::Key>(int) /opt/home/lib /rootless",
]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_credential_is_hidden_and_two_are_told_apart(command):
    sides = redact([command.format(secret) for secret in (SECRET, "Fake3Fake4", SECRET)])
    assert "Fake" not in " ".join(sides)
    assert sides[0] == sides[2] != sides[1]
    assert redact(sides) == sides


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_words_of_the_field_stay(text):
    assert redact(text) == text


def test_a_credential_is_hidden_wherever_it_recurs(monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "From0Env")
    record = {"env": {"HF_TOKEN": SECRET}, "argv": ["--password", "word"], "log": f"bad {SECRET}, From0Env"}
    expected = {"env": {"HF_TOKEN": "REDACTED-1"}, "argv": ["--password", "REDACTED-2"]}
    assert redact(record) == expected | {"log": "bad REDACTED-1, REDACTED-3"}


def test_a_name_covers_each_value_in_its_list():
    assert redact({"api_key": ["a", "b"]}) == {"api_key": ["REDACTED-1", "REDACTED-2"]}


def test_a_flag_covers_each_of_its_keys_and_no_more():
    words = ["--api-key", "a", SECRET, "key-2", "bench.py", "Llama3Instruct"]
    expected = ["--api-key", "REDACTED-1", "REDACTED-2", "REDACTED-3", *words[4:]]
    assert redact(words) == expected
    assert redact(" ".join(words)) == " ".join(expected)


def test_a_credential_recurs_in_either_spelling():
    assert "Fake" not in str(redact(["--password Fake/1+2", "GET /a%20b/Fake%2F1%2b2/c"]))
    assert "Fake" not in str(redact(["https://me:Fake%2F1@example.org", "bad password Fake/1"]))
    assert redact("a%20b%3Ftoken%3DFake%2B1%26c%20d") == "a%20b%3Ftoken%3DREDACTED-1%26c%20d"


def test_a_second_pass_gives_no_number_twice():
    assert redact(["--token REDACTED-1", f"--token {SECRET}"]) == ["--token REDACTED-1", "--token REDACTED-2"]


def test_home_folders(monkeypatch):
    monkeypatch.setenv("HOME", "/home/al")
    text = 'File "/home/al/a.py" -I/home/al /home/alice/venv /Users/bob/venv'
    assert redact(text) == 'File "~/a.py" -I~ /home/REDACTED-1/venv /Users/REDACTED-2/venv'
    monkeypatch.setenv("HOME", "/")
    assert redact("/usr/bin / 2") == "/usr/bin / 2"


@pytest.fixture
def home(tmp_path, monkeypatch):
    (home := tmp_path / "someone").mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(home)
    return home


def test_no_form_of_a_comparison_holds_a_secret_or_the_home_folder(cli, home):
    command = f"true https://user:Fake0@example.org {home}/x --api-key"
    sides = ["--command", f"{command} Fake1", "--command", f"{command} Fake2"]
    options = ["--budget", "0.1", "--baseline-env", "HF_TOKEN=Fake3", "--candidate-env", "HF_TOKEN=Fake3"]
    shown = cli("compare", *sides, *options, "--out", "r.json", "--html", "r.html", "--format", "markdown")
    bencher = cli("compare", "--from", "r.json", "--format", "bencher").stdout
    for text in (shown.output, bencher, (home / "r.json").read_text(), (home / "r.html").read_text()):
        assert "REDACTED" in text
        assert "Fake" not in text
        assert "someone" not in text
    assert not [name for name in json.loads(bencher) if "(baseline)" in name]


def test_a_failed_command_that_prints_its_secret_does_not_publish_it(cli, home):
    sides = ["--command", "true", "--command", "echo $HF_TOKEN; false"]
    result = cli("compare", *sides, "--candidate-env", f"HF_TOKEN={SECRET}", "--format", "json")
    assert "REDACTED" in json.loads(result.stdout)["error"]["message"]
    assert SECRET not in result.output


def test_a_failed_cell_does_not_publish_the_home_folder(cli, home):
    write(home, {"b.py": "def make(n): return (n,)\ndef a(n): return n\ndef b(n): raise ValueError('x')\n"})
    sweep = "sweep b.py:a b.py:b --inputs b.py:make --grid n=1 --device cpu --budget 0.1"
    shown = cli(*sweep.split(), "--out", "s.json", "--html", "s.html", "--format", "markdown")
    for text in (shown.stdout, (home / "s.json").read_text(), (home / "s.html").read_text()):
        assert "ValueError" in text
        assert "someone" not in text


def test_an_audit_hides_a_recorded_key_and_still_sees_that_it_differs(cli, root, home):
    record = json.loads((root / "examples/recorded/genai-fp32.json").read_text())
    for name in "12":
        write(home, {name: json.dumps(record | {"dimensions": {"api_key": f"Fake{name}"}})})
    shown = cli("audit", "1", "2").output
    assert "api_key differs" in shown
    assert "Fake" not in shown


@pytest.mark.parametrize("address", ["a?token=Fake1", "a?private%5Ftoken=Fake1", "a?sv=1&sig=Fake1Fake2"])
def test_no_address_with_a_credential_is_stored(cli, home, address):
    cli("init")
    url = f"http://localhost:1/{address}"
    for command in (f"pin a {url}", f"pin a pkg:pypi/a@1 --link {url}", f"decide a --link {url}"):
        result = cli(*command.split())
        assert "holds a password or token" in result.stderr
        assert "Fake" not in result.output


@pytest.mark.parametrize("form", ["text", "json", "github", "sarif"])
def test_a_finding_does_not_quote_a_credential(cli, home, form):
    timed = f"t = time.time(); torch.ones(3, device='cuda') * 2; log(time.time() - t, api_key='{SECRET}')"
    write(home, {"b.py": f"import time, torch\n{timed}\n"})
    shown = cli("review", "b.py", "--format", form).output
    assert "api_key='REDACTED-1'" in shown
    assert SECRET not in shown

"""What is taken for a secret, and what is not."""

import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ftenv.core.secrets.text import excerpt, holds_secret, scrub, scrub_data
from ftenv.core.secrets.urls import without_login
from ftenv.core.secrets.variables import watch
from ftenv.database.database import load_database
from support.secrets import IN_LOGS, IN_URLS, secrets


@given(secret=secrets(), before=st.text(" x'\"(\n", max_size=4), after=st.text(" '\")\n", max_size=3))
def test_a_secret_goes_wherever_it_stands(secret, before, after):
    for place in (*IN_URLS.values(), *IN_LOGS.values()):
        text = f"{before} {place.format(host='site.example', secret=secret)}{after}"
        cleaned = scrub(text)
        assert secret[-8:] not in cleaned, place
        assert scrub(cleaned) == cleaned, place


@given(secret=secrets(), length=st.integers(0, 80))
def test_no_cut_shows_the_start_of_a_secret(secret, length):
    for place in IN_URLS.values():
        assert secret[:8] not in excerpt(place.format(host="site.example", secret=secret), length)


@pytest.mark.parametrize(
    "text",
    [
        "pip install tiktoken==0.12.0 secretstorage>=3.3.1",
        "model = AutoModel.from_pretrained(name, token=token, use_auth_token=args.hf_token)",
        'token = os.environ["HF_TOKEN"]',
        "next_token = logits.argmax(-1); eos_token='<|im_end|>', pad_token='padding'",
        "token_type_ids=batch_of_ids, hf_llama3_8b_instruct_v2, --token_file /run/secrets/a1B2c3D4e5F6",
        "got an unexpected keyword argument 'token'",
        "SyntaxError: invalid token: expected a name",
        'parser.add_argument("--hub_token", type=str)',
        "train.py --push_token --output_dir out --hf_token $HF_TOKEN",
        "docker run --user 0:0 team/image:v1@sha256:" + "ab12" * 16,
        "git+ssh://git@git.example/team/x.git@main#subdirectory=src/pkg&egg=x",
        "git+https://git.example:8443/team/trl@" + "ab12" * 10,
        "https://me:${TOKEN}@site.example/t/${PATH_TOKEN}/page?sig=${SIGNATURE}",
        "https://${TOKEN}:x-oauth-basic@git.example/x.git",
        "https://site.example/team/Qwen2ForCausalLM/notes.txt?download=true",
        "https://forum.example/t/nccl-error-2-gpus/12345/7",
        "https://site.example/" + "0a1b2c" * 10 + "/torch-2.5.1%2Bcu121-cp311-cp311-linux_x86_64",
        "https://site.example/org/0a1b2c3d-0a1b-0a1b-0a1b-0a1b2c3d4e5f/page/",
    ],
)
def test_the_rest_stays(text):
    assert scrub(text) == text
    assert not holds_secret(text)


def test_the_databases_own_words_stay():
    database = load_database()
    for folder in ("rules", "symptoms"):
        for path in database.folders.files(folder):
            data = tomllib.loads(path.read_text())
            shown = [data[key] for key in ("title", "cause", "fix", "evidence")]
            assert scrub_data(shown) == shown, path.name


def test_a_variables_value_is_shown_as_the_variable(monkeypatch):
    monkeypatch.setenv("TEAM_API_KEY", "plain/but+long enough")
    monkeypatch.setenv("TEAM_FEED", "orchard")
    watch("https://site.example/${TEAM_FEED}/simple")
    assert scrub("401: plain/but+long enough") == "401: ${TEAM_API_KEY}"
    assert scrub("https://h/plain%2Fbut%2Blong%20enough/x") == "https://h/${TEAM_API_KEY}/x"
    assert scrub("https://site.example/orchard/x") == "https://site.example/${TEAM_FEED}/x"


@pytest.mark.parametrize(
    ("name", "value"), [("DB_PASSWORD", "python"), ("TOKENIZERS_PARALLELISM", "false"), ("HF_TOKEN_PATH", "/usr/bin")]
)
def test_an_everyday_value_stays(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert scrub("/usr/bin/python says false") == "/usr/bin/python says false"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("see https://me:p@ss@host/simple and http://token@host", "see https://host/simple and http://host"),
        ("x @ git+https://token@host/x.git@v1", "x @ git+https://host/x.git@v1"),
        ("git+ssh://me:sesame@host/x.git", "git+ssh://me@host/x.git"),
        ("https://${USER}:sesame@host/simple", "https://host/simple"),
        ("https://aB3xQ9zL2mK7pW4d:${EMPTY}@host/simple", "https://host/simple"),
    ],
)
def test_a_login_is_left_out(text, expected):
    assert without_login(text) == expected

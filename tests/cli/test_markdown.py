import pytest

from ftenv.cli.markdown import markdown
from ftenv.core.finding import Finding, NotChecked, Report, reported

RANDOM = "aB3" * 12


def pasted(text):
    finding = Finding("an-id", "error", "config", text, f"{text}\nand more", text, evidence=(reported(text),))
    return markdown(text, {"Fact": text}, Report((finding,), (NotChecked(text, text),)))


@pytest.mark.parametrize(
    ("text", "private"),
    [
        *((f"with {start}{RANDOM}.", RANDOM) for start in ("hf_", "ghp_", "github_pat_", "sk-proj-", "Bearer ")),
        *((f"with {start}{RANDOM}.", RANDOM) for start in ("AIza", "nvapi-", "dckr_pat_", "wandb login ", "key='")),
        ("hf_" + "abc" * 11, "abcabc"),
        ("password   = 'open up sesame'", "sesame"),
        ("docker login -u me -p sesame99", "sesame"),
        (f"-----BEGIN RSA PRIVATE KEY-----\n{RANDOM}", RANDOM),
        (f"https://conda.example/t/{RANDOM}/channel", RANDOM),
        ("https://me:open/sesame@index.example/simple", "sesame"),
        ("WANDB_API_KEY=0123abcd0123", "0123abcd"),
        ("{'hub_token': 'sesame99'}", "sesame"),
        ("train.py --hf_token sesame99 --lr 1", "sesame"),
        ("AKIA" + "A1" * 8, "A1A1"),
        ("https://me:p@ssword@index.example/simple", "ssword"),
        ("git+ssh://sesame@git.example/x", "sesame"),
        ("https://bucket.example/model.bin?X-Amz-Date=1&sig=sesame", "sesame"),
        ("File '/home/jdoe/train.py'", "jdoe"),
        ("PATH=/usr/bin:/gpfs/users/jdoe/bin", "jdoe"),
        ("file:///Users/j.doe/x", "j.doe"),
        (r"C:\Users\Jane Doe\venv", "Doe"),
        ("/odd/place/jdoe/venv", "jdoe"),
        ("/scratch/jdoe/run and /tmp/torchinductor_jdoe/x", "jdoe"),
        ("/mnt/c/Users/Jane Doe/venv", "Doe"),
        ("/global/homes/r/rroe/venv /home/users/rroe/venv /home/CORP/rroe", "rroe"),
        ("g++ -I/home/rroe/include", "rroe"),
    ],
)
def test_what_is_private_is_removed_everywhere(text, private, monkeypatch):
    monkeypatch.setenv("HOME", "/odd/place/jdoe")
    assert private not in pasted(text)


@pytest.mark.parametrize(
    "text",
    [
        "hf_hub_download_with_a_long_name failed",
        "eos_token='endoftext' and tokenizers==0.20.3",
        "https://tracker.example/users/someone/issues/1",
        "git+https://git.example:8443/team/trl@main",
        "Missing key: 'model.embed_tokens.weight'",
        "/usr/lib/python3/site-packages/root/x.py",
    ],
)
def test_the_rest_stays(text):
    assert f"- **Fact:** {text}\n" in pasted(text)


def test_users_text_is_not_markup():
    page = markdown("t", {"Fact": "<img src=x> [a](b) __init__ @all \x1b[2J `a<b`"}, Report())
    assert r"\<img src=x> \[a\](b) \_\_init\_\_ `@all` ?\[2J `a<b`" in page


def test_several_lines_are_a_code_block():
    assert "\n\n      ```\n      # two\n" in markdown("t", {"Fact": "```\n# two"}, Report())

"""Finding a model's facts, with real folders and a hub of the tests' own."""

import json
import os
from pathlib import Path

import pytest

from ftenv.commands.model import find_model
from ftenv.core.errors import InputError
from ftenv.core.model import ModelFacts
from ftenv.database.database import load_database
from support.hub import serve_hub

TOKEN = "hf_" + "aB3" * 12


@pytest.fixture
def hub(monkeypatch):
    with serve_hub() as running:
        monkeypatch.setenv("HF_ENDPOINT", running.url)
        monkeypatch.delenv("HF_HUB_OFFLINE")
        yield running


def find(name, *, folders=(".",), offline=False, is_named=True):
    return find_model(name, [Path(each) for each in folders], load_database(), offline=offline, is_named=is_named)


def reasons(found):
    return [note.reason for note in found.notes]


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())


def age_answers():
    for path in Path("cache/ftenv/models").rglob("*"):
        os.utime(path, (0, 0))


def test_the_suite_is_kept_from_the_real_hub():
    assert os.environ["HF_HUB_OFFLINE"] == "1"
    assert Path(os.environ["HF_HOME"]).parent == Path.cwd()


@pytest.mark.parametrize("name", ["base", "base/", "./base/config.json", "~/project/base"])
def test_a_folder_is_read_as_windows_saves_it(name, hub, monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    text = '{\r\n"model_type": "qwen3",\r\n"quantization_config": {"quant_method": "awq"}\r\n}'
    write("project/base/config.json", text.encode("utf-8-sig"))
    found = find(name, folders=["elsewhere", "project"])
    assert found.facts == ModelFacts(name, "qwen3", "folder", "awq")
    assert found.notes == ()
    assert hub.requests == []


def test_only_the_folders_own_code_is_listed():
    classes = {"AutoConfig": "config_x.X", "AutoModel": "modeling_x.X", "AutoTokenizer": ["../outside.X", None]}
    write("x/config.json", {"model_type": "x", "auto_map": classes})
    for file in ("x/config_x.py", "x/modeling_x.py", "x/unrelated.py", "outside.py"):
        write(file, b"raise SystemExit")
    found = find("x")
    assert found.code == (Path("x/config_x.py"), Path("x/modeling_x.py"))
    assert found.facts.has_remote_code
    assert found.notes == ()


def test_an_adapter_leads_to_its_base_model(hub):
    hub.publish("Qwen/Qwen3-8B", model_type="qwen3")
    write("lora/adapter_config.json", {"peft_type": "LORA", "base_model_name_or_path": "Qwen/Qwen3-8B"})
    assert find("lora").facts == ModelFacts("lora", "qwen3", "hub")

    hub.reply("me/lora", 404, headers={"X-Error-Code": "EntryNotFound"})
    hub.publish("me/lora", "adapter_config.json", peft_type="LORA", base_model_name_or_path="/srv/gemma-2-9b")
    found = find("me/lora")
    assert found.facts == ModelFacts("me/lora", "gemma2", "family")
    assert reasons(found)[0].startswith("it is an adapter for model /srv/gemma-2-9b: there is no such file")


def test_an_adapter_of_itself_ends():
    write("lora/adapter_config.json", {"peft_type": "LORA", "base_model_name_or_path": "lora"})
    found = find("lora")
    assert found.facts is None
    assert "it is an adapter too" in reasons(found)[0]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("./gone", "there is no such file or folder"),
        ("gone", "a hub id has the form owner/name"),
        ("empty/run1", "there is no such folder in empty/"),
        ("empty", "the folder has no config.json"),
        ("broken", "config.json, line 2 is not valid JSON"),
        ("huge", "larger than the limit of 2048 KB"),
        ("model.safetensors", "only a model's config.json is read"),
        ("", "the name is empty"),
        ("a\0b", "there is no such file or folder"),
        pytest.param("x" * 5000, "there is no such file or folder", id="long"),
        ("https://huggingface.co/Qwen/Qwen3-8B", "give a hub id"),
        (f"me/{TOKEN}", "give a hub id"),
    ],
)
def test_a_bad_name_is_an_error_when_given_and_a_note_when_found(name, cause, hub):
    Path("empty").mkdir()
    write("broken/config.json", b'{"model_type": "llama",\n}')
    write("huge/config.json", b" " * 2**21 + b"{}")
    write("model.safetensors", b"\0")
    with pytest.raises(InputError, match=cause) as raised:
        find(name)
    found = find(name, is_named=False)
    assert found.facts is None
    assert cause in reasons(found)[0]
    assert TOKEN not in f"{raised.value} {found}"
    assert hub.requests == []


@pytest.mark.parametrize(
    "name", ["/data/models/Qwen3-8B", "models/Qwen3-8B", "../Qwen3-8B/", r"D:\llm\Qwen3-8B", "mine/Qwen3-8B"]
)
def test_a_missing_path_is_not_sent_and_may_name_a_family(name, hub):
    Path("mine").mkdir()
    found = find(name, is_named=False)
    assert found.facts == ModelFacts(name, "qwen3", "family")
    assert reasons(found)[0].endswith("so its name was taken to mean the qwen3 family")
    assert hub.requests == []


@pytest.mark.parametrize(
    ("variable", "cache"), [("HF_HOME", "there/hub"), ("HF_HUB_CACHE", "there"), ("HUGGINGFACE_HUB_CACHE", "there")]
)
def test_the_users_cache_comes_before_the_hub(variable, cache, hub, monkeypatch):
    monkeypatch.setenv(variable, "there")
    write(f"{cache}/models--me--mine/refs/main", b"abc")
    write(f"{cache}/models--me--mine/snapshots/abc/config.json", {"model_type": "olmo2"})
    write(f"{cache}/models--me--mine/snapshots/def/config.json", {"model_type": "olmo"})
    assert find("me/mine").facts == ModelFacts("me/mine", "olmo2", "cache")
    assert hub.requests == []


def test_the_hubs_answer_is_kept_and_then_renewed(hub):
    hub.publish("me/mine", model_type="phi3", auto_map={"AutoConfig": "configuration.Config"})
    found = find("me/mine")
    assert found.facts == ModelFacts("me/mine", "phi3", "hub", has_remote_code=True)
    assert found.code == ()
    assert reasons(found) == ["it has code of its own, which is read only from a local folder"]
    assert find("me/mine") == found
    assert hub.requests == [("/me/mine/resolve/main/config.json", None)]

    age_answers()
    assert find("me/mine", offline=True) == found
    hub.reply("me/mine", 503)
    assert find("me/mine") == found
    hub.publish("me/mine", model_type="llama")
    assert find("me/mine").facts.model_type == "llama"


@pytest.mark.parametrize(
    ("status", "headers", "body", "cause"),
    [
        (401, {"X-Error-Code": "GatedRepo"}, b"", "it is gated, and no token is set"),
        (404, {}, b"", "the hub has no such model, or it is private"),
        (429, {}, b"", "the hub answered 429"),
        (200, {}, b"<html>Sign in</html>", "the hub's config.json, line 1 is not valid JSON: Expecting value"),
        (200, {}, b"\0\1\2", "the hub's config.json is not a text file"),
        (200, {}, b" " * 2**22, "the hub's config.json is larger than the limit of 2048 KB"),
        (200, {"Content-Length": 99}, b"{", "the hub did not answer (ChunkedEncodingError)"),
    ],
    ids=["gated", "missing", "busy", "html", "binary", "huge", "cut"],
)
def test_without_a_config_the_family_is_taken_and_that_is_said(status, headers, body, cause, hub):
    name = "unsloth/gemma-3-1b-it-bnb-4bit"
    hub.reply(name, status, body, headers=headers)
    found = find(name)
    assert found.facts == ModelFacts(name, "gemma3_text", "family", "bitsandbytes")
    taken = "so its name was taken to mean the gemma3_text family, quantized with bitsandbytes"
    assert reasons(found) == [f"{cause}, {taken}"]


def test_a_silent_hub_is_waited_for_once(hub, monkeypatch):
    monkeypatch.setattr("ftenv.system.hub.client.TIMEOUT_SECONDS", 0.2)
    hub.is_stalled = True
    assert reasons(find("me/one")) == ["the hub did not answer (ReadTimeout); its name is of no known family"]
    assert find("Qwen/Qwen3-8B").facts.source == "family"
    assert len(hub.requests) <= 1


@pytest.mark.parametrize("variable", ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE", None])
def test_offline_nothing_is_sent(variable, hub, monkeypatch):
    if variable:
        monkeypatch.setenv(variable, "true")
    found = find("openai/gpt-oss-20b", offline=variable is None)
    assert found.facts.model_type == "gpt_oss"
    assert "offline" in reasons(found)[0]
    assert hub.requests == []


def test_the_token_goes_to_the_endpoint_alone(hub):
    write("huggingface/token", f"{TOKEN}\r\n".encode())
    with serve_hub() as mirror:
        mirror.publish("me/new", model_type="llama")
        hub.reply("me/old", 307, headers={"Location": "/me/new/resolve/main/config.json"})
        hub.reply("me/new", 302, headers={"Location": f"{mirror.url}/me/new/resolve/main/config.json"})
        assert find("me/old").facts.model_type == "llama"
    assert [header for _, header in hub.requests] == [f"Bearer {TOKEN}"] * 2
    assert [header for _, header in mirror.requests] == [None]
    assert not any(TOKEN in path.read_text() for path in Path("cache/ftenv/models").rglob("*.json"))


@pytest.mark.parametrize(
    ("variables", "header"),
    [
        ({"HF_TOKEN": "mine\n"}, "Bearer mine"),
        ({"HF_TOKEN": "mine", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}, None),
        ({"HF_TOKEN": "\u201cmine\u201d"}, None),
    ],
)
def test_which_token_is_sent(variables, header, hub, monkeypatch):
    write("huggingface/token", b"saved")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    find("me/mine")
    assert hub.requests[0][1] == header


def test_a_proxy_is_used(hub, monkeypatch):
    with serve_hub() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        proxy.publish("gpt2", model_type="gpt2")
        assert find("gpt2").facts == ModelFacts("gpt2", "gpt2", "hub")
    assert proxy.requests == [(f"{hub.url}/gpt2/resolve/main/config.json", None)]
    assert hub.requests == []


def test_what_a_config_leaves_open_is_said():
    write("odd/config.json", {"quantization_config": {"quant_method": "novel"}})
    assert reasons(find("odd")) == [
        "its config.json has no model_type",
        "the packages that novel quantization needs are not known",
    ]

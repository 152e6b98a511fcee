"""doctor on code and models, with the bundled tables."""

import json

import pytest

from support.code import write

NEWEST = "torch==2.16.0 transformers==5.27.1 trl==1.20.0 peft==0.22.0 accelerate==1.16.0 datasets==5.2.0"
OF_2024 = "torch==2.5.1 transformers==4.45.2 trl==0.11.4 peft==0.13.2 accelerate==1.0.1 datasets==3.0.1"
LOADS = "from transformers import AutoModelForCausalLM as Model\nModel.from_pretrained(name, {}=1)"


@pytest.fixture
def doctor(ftenv):
    """Returns the findings about the code, by id."""

    def run(pins, files, *flags):
        write(files)
        words = flags or ("--script", "train.py")
        run.last = ftenv("doctor", "--report", "-", "--json", *words, stdin="\n".join(pins.split()).encode())
        return {each["id"]: each for each in run.last.json["findings"] if each["id"].startswith("code-")}

    return run


@pytest.mark.parametrize(
    ("script", "package", "words"),
    [
        ("from transformers import AdamW", "transformers", "imports transformers.AdamW"),
        ("from transformers.deepspeed import HfDeepSpeedConfig", "transformers", "imports transformers.deepspeed"),
        ("import transformers as t\nt.TrainingArguments(evaluation_strategy=1)", "transformers", "evaluation_strategy"),
        ("import transformers as t\nt.TrainingArguments(optim='adamw_hf')", "transformers", "optim=adamw_hf"),
        ("import transformers as t\nt.pipeline('summarization')", "transformers", "task=summarization"),
        ("import transformers as t\nt.AutoTokenizer.from_pretrained(n).encode_plus", "transformers", "encode_plus"),
        ("import transformers as t\nt.TrainingArguments().overwrite_output_dir", "transformers", "reads Training"),
        ("import trl\ntrl.SFTConfig(warmup_ratio=0.1)", "transformers", "passes warmup_ratio to SFTConfig"),
        ("import trl\ntrl.SFTTrainer(max_seq_length=1)", "trl", "passes max_seq_length to SFTTrainer"),
        (LOADS.format("load_in_8bit"), "transformers", "passes load_in_8bit"),
        (
            "import transformers as t\nclass My(t.Trainer):\n def compute_loss(self, model, inputs): 1\nMy()",
            "transformers",
            "overrides Trainer.compute_loss",
        ),
    ],
)
def test_old_code_fits_its_own_stack_and_not_the_newest(doctor, script, package, words):
    assert doctor(OF_2024, script) == {}
    finding = doctor(NEWEST, script)[f"code-{package}"]
    assert finding["severity"] == "error"
    assert words in finding["title"]
    assert doctor.last.status == 1


def test_a_trainer_that_needs_its_own_config_refuses_plain_arguments(doctor):
    script = "import transformers, trl\nargs = {}()\ntrl.DPOTrainer(args=args)"
    assert (
        "needs trl up to 0.8.6" in doctor(OF_2024, script.format("transformers.TrainingArguments"))["code-trl"]["cause"]
    )
    assert doctor(OF_2024, script.format("trl.DPOConfig")) == {}


def test_a_keyword_that_is_dropped_harmlessly_fits(doctor):
    assert doctor(NEWEST, LOADS.format("low_cpu_mem_usage")) == {}


def test_the_fix_gives_a_release_and_the_edit(doctor):
    finding = doctor(NEWEST, "import transformers\n\ntransformers.Trainer(tokenizer=1)")["code-transformers"]
    assert finding["cause"] == "train.py:3 passes tokenizer to Trainer, which needs transformers up to 4.57.6."
    assert "transformers==4.57.6" in finding["fix"]
    assert "for tokenizer at train.py:3, rename it to processing_class" in finding["fix"]


def test_a_fix_for_an_old_trl_takes_transformers_back_to_its_time(doctor):
    finding = doctor(NEWEST, "import trl\ntrl.SFTTrainer(dataset_text_field=1)")["code-trl"]
    assert "trl==0.12." in finding["fix"]
    assert "transformers==4." in finding["fix"]


def test_a_line_that_may_not_run_is_a_warning(doctor):
    found = doctor(NEWEST, "import transformers\nif flag: transformers.Trainer(tokenizer=1)")
    assert found["code-transformers-perhaps"]["severity"] == "warning"
    assert doctor.last.status == 0


def test_what_no_release_has_blames_no_version(doctor):
    found = doctor(NEWEST, "import trl\ntrl.SFTConfig(lerning_rate=1)")
    assert list(found) == ["code-unknown-name"]
    assert doctor.last.status == 0


def test_a_release_that_the_tables_lack_is_not_checked(doctor):
    assert doctor("transformers==9.0.0", "from transformers import AdamW") == {}
    assert "the code's use of transformers" in [each["subject"] for each in doctor.last.json["not_checked"]]


def test_a_patcher_makes_trls_keywords_unknown(doctor):
    assert doctor(NEWEST, "import unsloth, trl\ntrl.SFTTrainer(tokenizer=1)") == {}


def test_what_a_trainers_own_module_imports_counts(doctor):
    found = doctor("transformers==5.1.0 trl==0.12.1", "from trl import DPOTrainer")
    assert "MODEL_FOR_VISION_2_SEQ_MAPPING_NAMES" in found["code-transformers-perhaps"]["cause"]
    assert doctor(NEWEST, "from accelerate import Accelerator") == {}


@pytest.mark.parametrize(
    ("config", "too_old", "new_enough"),
    [
        ({"model_type": "qwen3"}, "4.50.3", "4.51.0"),
        ({"model_type": "gemma3"}, "4.49.0", "4.50.0"),
        ({"model_type": "gpt_oss"}, "4.54.1", "4.55.0"),
        ({"model_type": "llama", "rope_scaling": {"rope_type": "llama3"}}, "4.43.0", "4.43.1"),
    ],
)
def test_a_model_sets_a_floor(doctor, config, too_old, new_enough):
    files = {"model/config.json": json.dumps(config)}
    assert (
        "the model model" in doctor(f"transformers=={too_old}", files, "--model", "model")["code-transformers"]["title"]
    )
    assert doctor(f"transformers=={new_enough}", files, "--model", "model") == {}


def test_the_model_that_a_script_names_is_known_by_its_family_without_the_hub(doctor):
    found = doctor(OF_2024, "import transformers as t\nt.AutoModel.from_pretrained('Qwen/Qwen3-8B')")
    assert "Qwen/Qwen3-8B is of the type qwen3" in found["code-transformers"]["title"]
    assert "qwen3 family" in doctor.last.out


def test_a_models_own_code_is_read_only_where_it_is_trusted(doctor):
    files = {
        "model/config.json": json.dumps({"model_type": "llama", "auto_map": {"AutoModel": "modeling.Own"}}),
        "model/modeling.py": "from transformers.deepspeed import is_deepspeed_zero3_enabled",
        "train.py": "import transformers as t\nt.AutoModel.from_pretrained('./model', trust_remote_code=True)",
    }
    assert "model/modeling.py:1" in doctor(NEWEST, files)["code-transformers"]["title"]
    assert doctor(NEWEST, "import transformers as t\nt.AutoModel.from_pretrained('./model')") == {}


def test_allowing_remote_code_means_nothing_for_a_model_without_any(doctor):
    script = "import transformers as t\nt.AutoModel.from_pretrained('./model', trust_remote_code=True)"
    doctor(NEWEST, script)
    assert "transformers-remote-model-post-init" in doctor.last.ids
    doctor(NEWEST, {"model/config.json": '{"model_type": "llama"}'})
    assert "transformers-remote-model-post-init" not in doctor.last.ids


def test_a_launchers_flags_arm_rules(doctor):
    files = {
        "train.py": """
            from transformers import *
            Trainer(HfArgumentParser(TrainingArguments).parse_args_into_dataclasses())
        """,
        "run.sh": "torchrun train.py --fsdp full_shard --gradient_accumulation_steps 8",
    }
    doctor("transformers==4.46.2", files, "--script", "run.sh")
    errors = [each["id"] for each in doctor.last.json["findings"] if each["severity"] == "error"]
    assert "transformers-fsdp-no-sync-inverted" in errors

"""Finding a checkpoint, using it in every command, and refusing what cannot be read with certainty."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.checkpoints import families, vocabularies
from tests.checkpoints.families import EXPERTS, INNER, WIDTH, llama, mixtral
from tests.checkpoints.folders import Stored, write_shard
from tests.checkpoints.oracles import assert_same_token_ids, digests
from tests.support.files import assert_same_file
from tests.support.gguf_file import decode, read_metadata, read_tensors, read_types
from tests.support.needs import llama_program
from tests.support.places import BITLATHE, LLAMA
from tests.support.programs import describe, quantize, read_report, refusal, run
from tests.support.runnable import logits

UP = "model.layers.0.mlp.up_proj.weight"


def converted(model, *flags):
    quantize(*flags, model.write(), "out.gguf", "COPY")
    return read_metadata("out.gguf")


def one_line_refusal(source="Tiny"):
    [line] = refusal(source, "out.gguf", "Q8_0").splitlines()
    return line


@pytest.fixture
def snapshot(monkeypatch):
    """As `hf download Some-One/Tiny-1K-Chat` leaves it."""
    monkeypatch.setenv("HF_HOME", str(Path("home").absolute()))
    for variable in ("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"):
        monkeypatch.delenv(variable, raising=False)
    repository = Path("home/hub/models--Some-One--Tiny-1K-Chat")
    folder = repository / "snapshots/abc123"
    folder.mkdir(parents=True)
    for blob in mixtral().write(repository / "blobs").iterdir():
        (folder / blob.name).symlink_to(f"../../blobs/{blob.name}.blob")
    for link in folder.iterdir():
        (repository / "blobs" / link.name).rename(link.resolve())
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text("abc123")
    return folder


def test_the_folder_and_any_file_in_it_give_one_file(monkeypatch):
    mixtral().write()
    quantize("Tiny", "Q8_0")
    for source in [
        "Tiny/",
        "Tiny/config.json",
        "Tiny/model-00003-of-00005.safetensors",
        "Tiny/tokenizer.model",
    ]:
        quantize(source, "out.gguf", "Q8_0")
        assert_same_file("out.gguf", "Tiny/Tiny-Q8_0.gguf")
    monkeypatch.chdir("Tiny")
    for source in [".", "config.json"]:
        quantize(source, "../out.gguf", "Q8_0")
        assert_same_file("../out.gguf", "Tiny-Q8_0.gguf")
    assert describe("Tiny-Q8_0.gguf")["files"] == ["Tiny-Q8_0.gguf"]


def test_a_repository_is_found_in_the_cache_and_its_output_stays_out_of_there(snapshot):
    quantize("hf:Some-One/Tiny-1K-Chat", "Q8_0")
    assert read_metadata("Tiny-1K-Chat-Q8_0.gguf")["general.name"] == "Tiny 1K Chat"
    for source in ["hf:Some-One/Tiny-1K-Chat@abc123", snapshot, snapshot.parents[1]]:
        quantize(source, "out.gguf", "Q8_0")
        assert_same_file("out.gguf", "Tiny-1K-Chat-Q8_0.gguf")


def test_what_is_not_downloaded_gets_the_command(snapshot):
    assert one_line_refusal("hf:a/b").endswith("download it with: hf download a/b")
    assert one_line_refusal("hf:a/b@v2").endswith("hf download a/b --revision v2")
    assert "hf download" not in one_line_refusal("hf:a/b; rm x")
    (snapshot / "model-00002-of-00005.safetensors").unlink()
    line = one_line_refusal("hf:Some-One/Tiny-1K-Chat")
    assert "model-00002-of-00005.safetensors: the file is missing" in line
    assert line.endswith("hf download Some-One/Tiny-1K-Chat")


def test_the_commands_that_read_weights_take_a_checkpoint_as_they_take_its_gguf_file():
    quantize(families.gpt2().write(), "Tiny.gguf", "F16")
    found = []
    for source in ("Tiny", "Tiny.gguf"):
        run(BITLATHE, "batch", source, "--types", "Q4_0,F16", "--out-dir", "all", "--device", "cpu")
        quantize("--verify", source, "all/Tiny-Q4_0.gguf", "Q4_0")
        fitted = ["--bpw", "8", "--exclude-types", "iq*", "--quantize", "fit.gguf", "--device", "cpu"]
        run(BITLATHE, "fit", source, *fitted)
        run(BITLATHE, "compare", source, "all/Tiny-Q4_0.gguf", "--report", "report.json", "--device", "cpu")
        errors = [tensor["mse"] for tensor in read_report()["tensors"]]
        run(BITLATHE, "probe", source, "all/Tiny-Q4_0.gguf", "--device", "cpu")
        found.append(
            (digests("all/Tiny-Q4_0.gguf"), digests("fit.gguf"), errors, describe(source)["weights"])
        )
    assert found[0] == found[1]
    assert "Tiny: Hugging Face checkpoint" in run(BITLATHE, "inspect", "Tiny").stdout


def test_llama_cpp_gets_one_copy_in_the_cache_and_its_size_is_said_first(monkeypatch):
    llama_program("llama-perplexity")
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").absolute()))
    Path("text.txt").write_text("The ferry sailed over the water. " * 20)
    model = llama()
    quantize(model.write(), "q8.gguf", "Q8_0")
    collect = [
        BITLATHE,
        "collect",
        "Tiny",
        "--text",
        "text.txt",
        "--chunk-size",
        64,
        "--span",
        "row",
        "-o",
        "full.gguf",
    ]
    evaluate = [BITLATHE, "evaluate", "Tiny", "q8.gguf", "--text", "text.txt", "--context", 64]
    evaluate += ["--llama-perplexity", LLAMA, "--report", "report.json"]

    assert "a GGUF copy of the checkpoint, which will take 2" in run(*collect, "--dry-run").stderr
    assert not Path("cache").exists()
    assert "a GGUF copy" in run(*collect).stderr.splitlines()[0]
    [copy] = Path("cache/bitlathe").glob("Tiny-*.gguf")
    quantize("Tiny", "whole.gguf", "COPY")
    assert digests(copy) == digests("whole.gguf")
    assert "a GGUF copy" not in run(*evaluate).stderr
    assert read_report()["candidates"][0]["kld"] < 1e-3

    model.tensors[UP] = Stored.of(np.ones((INNER, WIDTH)), "BF16")
    model.write()
    assert "a GGUF copy" in run(*evaluate).stderr
    assert read_report()["candidates"][0]["kld"] > 1e-2
    assert len(list(copy.parent.glob("Tiny-*.gguf"))) == 1


def test_converting_rounds_once_and_keeps_mxfp4():
    model = families.llama_with_biases()
    # F16 would round the first to a tie for BF16, and has no room for the second.
    values = np.resize([1 + 2**-8 + 2**-20, 2**20], (INNER, WIDTH))
    model.tensors[UP] = Stored.of(values, "F32")
    for mix, expected in (("F32", values[0, :2]), ("BF16", [1 + 2**-7, 2**20])):
        quantize(model.write(), "out.gguf", mix)
        assert list(decode(read_tensors("out.gguf")["blk.0.ffn_up.weight"])[0, :2]) == list(expected)
    assert "too large for F16; convert the checkpoint to BF16 first" in refusal("Tiny", "q8.gguf", "Q8_0")

    quantize(families.gpt_oss(is_packed=True).write("Packed"), "out.gguf", "BF16")
    assert read_types("out.gguf")["blk.0.ffn_up_exps.weight"] == "MXFP4"


def test_a_tower_that_is_left_out_is_named():
    said = quantize(families.gemma4().write(), "out.gguf", "Q8_0").stderr
    assert "its audio tower, of 1 tensor, is left out" in said
    assert "its vision tower, of 1 tensor, is left out" in said


def test_the_card_gives_the_name_licence_and_base_model():
    model = llama()
    card = "license: other\nlicense_name: 'a: b'\nbase_model:\n- meta-llama/Llama-3.2-1B\n"
    card += "language: [en, no]\ntags:\n\t- x"
    model.files["README.md"] = f"\ufeff--- \n{card}\npipeline_tag: y\n---\nlicense: mit\n".replace(
        "\n", "\r\n"
    )
    model.files["generation_config.json"] = {"temperature": 0.5, "top_k": 20, "eos_token_id": [1, 2]}
    quantize(model.write("tiny-llama-3.1-100k-instruct-32m-v2"), "out.gguf", "COPY")
    general = {
        key[8:]: value for key, value in read_metadata("out.gguf").items() if key.startswith("general.")
    }
    assert general == {
        "architecture": "llama",
        "type": "model",
        "file_type": 32,
        "quantization_version": 2,
        "sampling.temp": 0.5,
        "sampling.top_k": 20,
        "name": "Tiny Llama 3.1 100k Instruct 32m v2",
        "basename": "tiny-llama-3.1",
        "size_label": "100K",
        "finetune": "instruct-32m",
        "version": "v2",
        "license": "other",
        "license.name": "a: b",
        "base_model.count": 1,
        "base_model.0.name": "Llama 3.2 1B",
        "base_model.0.organization": "Meta Llama",
        "base_model.0.repo_url": "https://huggingface.co/meta-llama/Llama-3.2-1B",
        "languages": ["en", "no"],
        "tags": ["x", "y"],
    }
    model.files["README.md"] = "---\nlicense: [\n---\n"
    assert "README.md is not valid YAML" in quantize(model.write(), "out.gguf", "COPY").stderr


def test_files_as_an_editor_saves_them_give_the_same_model():
    model = mixtral()
    converted(model)
    expected = digests("out.gguf")
    for name in ("config.json", "tokenizer_config.json", "chat_template.jinja"):
        content = Path("Tiny", name).read_text()
        laid_out = json.dumps(json.loads(content), indent=2) if name.endswith("json") else content
        model.files[name] = "\ufeff" + laid_out.replace("\n", "\r\n")
    converted(model)
    assert digests("out.gguf") == expected


@pytest.mark.parametrize(
    ("family", "start", "key", "layers"),
    [("qwen35", "mtp.", "qwen35.block_count", 4), ("glm-moe", "model.layers.2.", "glm4moe.block_count", 2)],
)
def test_prediction_layers_are_counted_from_the_tensors(family, start, key, layers):
    model = families.FAMILIES[family]()
    converted(model)
    expected = logits("out.gguf")
    model.tensors = {name: tensor for name, tensor in model.tensors.items() if not name.startswith(start)}
    assert converted(model)[key] == layers
    assert np.array_equal(logits("out.gguf"), expected)


def test_names_without_a_prefix_masks_and_padding_rows_change_nothing():
    model = llama()
    converted(model)
    expected = digests("out.gguf")
    for name in ("model.embed_tokens.weight", "lm_head.weight"):
        rows = model.tensors[name]
        model.tensors[name] = Stored("BF16", (rows.shape[0] + 8, WIDTH), rows.data + bytes(16 * WIDTH))
    model.tensors = {name.removeprefix("model."): tensor for name, tensor in model.tensors.items()}
    model.tensors["layers.0.self_attn.rotary_emb.inv_freq"] = Stored("U8", (3,))
    converted(model)
    assert digests("out.gguf") == expected


def test_keys_that_the_converter_leaves_out_are_written_where_they_matter():
    model = families.gpt_neox()
    model.config["rotary_emb_base"] = 50000
    assert converted(model)["gptneox.rope.freq_base"] == 50000
    model = families.gemma3("F16")
    model.config["layer_types"] = ["sliding_attention", "full_attention"] * 3
    assert converted(model)["gemma3.attention.sliding_window_pattern"] == 2
    model = families.deepseek(2)
    model.config |= {"num_hidden_layers": 2}
    model.tensors = {
        name: tensor
        for name, tensor in model.tensors.items()
        if "layers" not in name or int(name.split(".")[2]) < 2
    }
    assert converted(model)["deepseek2.attention.q_lora_rank"] == 0
    assert np.isfinite(logits("out.gguf")).all()


def test_an_embedding_model_needs_no_output_matrix_and_a_reranker_is_refused():
    model = families.qwen3()
    model.config["tie_word_embeddings"] = False
    model.files["modules.json"] = [{"path": "1_Pooling", "type": "sentence_transformers.models.Pooling"}]
    model.files["1_Pooling/config.json"] = {"pooling_mode_lasttoken": True}
    model.files["adapter_config.json"] = {}
    assert converted(model)["qwen3.pooling_type"] == 3
    Path("Tiny/README.md").write_text("---\n---\n# Qwen3-Reranker-0.6B\n")
    assert "a reranker needs" in one_line_refusal()


@pytest.mark.parametrize(
    ("family", "change"),
    [
        ("bert", {"hidden_act": "relu"}),
        ("gpt2", {"activation_function": "relu"}),
        ("qwen2", {"use_sliding_window": True, "max_window_layers": 1}),
        ("qwen3", {"partial_rotary_factor": 0.5}),
        ("gemma3-f16", {"use_bidirectional_attention": True}),
        ("gemma3-f16", {"query_pre_attn_scalar": 7}),
    ],
)
def test_what_llama_cpp_would_compute_otherwise_is_refused(family, change):
    model = families.FAMILIES[family]()
    model.config |= change
    model.write()
    assert f"'{next(iter(change))}' is " in one_line_refusal()


def test_llama_3s_splitting_adds_no_bos_that_the_tokenizer_does_not():
    model = llama()
    model.files = vocabularies.byte_level("llama-bpe")
    assert converted(model)["tokenizer.ggml.pre"] == "llama-bpe"
    assert_same_token_ids(Path("Tiny"), "out.gguf")


def test_tokens_that_only_tokenizer_json_lists_are_kept_and_those_without_embeddings_are_named():
    model = mixtral()
    del model.files["tokenizer_config.json"]["added_tokens_decoder"]
    model.files["added_tokens.json"] = {"<image>": vocabularies.SIZE}
    assert (
        "no embeddings for 1 token, such as '<image>'" in quantize(model.write(), "out.gguf", "COPY").stderr
    )
    assert "<|user|>" in read_metadata("out.gguf")["tokenizer.ggml.tokens"]
    Path("Tiny/tokenizer.model").unlink()
    assert "without tokenizer.model" in quantize("Tiny", "out.gguf", "COPY").stderr


UNKNOWN_STAGES = [{"normalizer": {"type": "NFKC"}}, {"pre_tokenizer": {"type": "Whitespace"}}]


@pytest.mark.parametrize("stage", UNKNOWN_STAGES)
def test_an_unknown_pre_tokenizer_must_be_named(stage):
    model = llama()
    model.files["tokenizer.json"] |= stage
    model.write()
    assert "--override-kv tokenizer.ggml.pre=str:NAME" in one_line_refusal()
    assert converted(model, "--override-kv", "tokenizer.ggml.pre=str:qwen2")["tokenizer.ggml.pre"] == "qwen2"


@pytest.mark.parametrize("stage", UNKNOWN_STAGES)
def test_collect_refuses_an_unknown_pre_tokenizer_too(stage):
    llama_program("llama-imatrix")
    model = llama()
    model.files["tokenizer.json"] |= stage
    model.write()
    assert "--override-kv" in run(BITLATHE, "collect", "Tiny", "-o", "full.gguf", status=1).stderr


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"architectures": ["NewForCausalLM"]}, "does not know the family 'NewForCausalLM'; convert it with"),
        ({"architectures": None}, "names no class"),
        ({"quantization_config": {"quant_method": "awq"}}, "quantized by 'awq'"),
        ({"quantization_config": {"quant_method": "bitsandbytes"}}, "quantized by 'bitsandbytes'"),
        (
            {"quantization_config": {"quant_method": "compressed-tensors", "format": "pack-quantized"}},
            "quantized by",
        ),
        ({"num_hidden_layers": 3}, "tensor 'layers.2.input_layernorm.weight' is missing"),
        ({"num_hidden_layers": 1}, "tensor 'model.layers.1.input_layernorm.weight': neither the family nor"),
        ({"num_hidden_layers": 4097}, "num_hidden_layers should be a whole number from 0 to 4096"),
        ({"num_key_value_heads": 4}, "its shape is [32, 64], but config.json calls for 64 rows of 64"),
        ({"num_key_value_heads": 3}, "not a multiple"),
        ({"hidden_size": "64"}, "hidden_size should be a whole number"),
        ({"hidden_size": 0}, "'hidden_size' is missing or 0"),
        ({"vocab_size": 400}, "its shape is [352, 64], but config.json calls for 400 rows"),
        ({"vocab_size": 100}, "but config.json has a vocab_size of 100"),
        ({"hidden_act": "relu"}, "'hidden_act' is the text 'relu', but llama.cpp"),
        ({"rope_scaling": {"type": "new"}}, "rope type 'new'"),
        ({"rope_scaling": {"rope_type": "llama3"}}, "'factor' is missing"),
    ],
)
def test_a_configuration_that_cannot_be_followed_is_refused(change, cause):
    model = llama()
    model.config |= change
    model.write()
    assert cause in one_line_refusal()


@pytest.mark.parametrize(
    ("name", "tensor", "cause"),
    [
        ("model.layers.0.new.weight", Stored("F32", (2,)), "'model.layers.0.new.weight': neither the family"),
        (UP, Stored("U8", (INNER * WIDTH // 2, 1)), "it is stored as 'U8'"),
        (UP, Stored("BF16", (WIDTH, INNER)), "its shape is [64, 96]"),
        (UP, Stored("BF16", (INNER, WIDTH), b"ab"), "its size in the file does not fit its shape"),
        (UP, Stored("BF16", (2**40, 2**40), b"ab"), "an impossible shape"),
        (UP.removeprefix("model."), Stored("BF16", (INNER, WIDTH)), "it appears twice"),
        ("lm_head.weight", None, "tensor 'lm_head.weight' is missing"),
    ],
)
def test_a_tensor_that_does_not_fit_is_named(name, tensor, cause):
    model = llama()
    model.tensors = {name: tensor for name, tensor in (model.tensors | {name: tensor}).items() if tensor}
    model.write()
    assert cause in one_line_refusal()


def test_fp8_needs_scales_that_fit_and_experts_need_one_type():
    model = families.deepseek_fp8()
    model.tensors[f"{UP}_scale_inv"] = Stored("F32", (2, 2))
    model.write()
    assert "fits neither the rows of its weights nor the tiles" in one_line_refusal()
    del model.tensors[f"{UP}_scale_inv"]
    model.write()
    assert "its scales are missing" in one_line_refusal()
    model = families.qwen3_moe()
    model.tensors[f"model.layers.0.mlp.experts.{EXPERTS - 1}.up_proj.weight"] = Stored("F16", (32, WIDTH))
    model.write()
    assert "its type differs from the other experts'" in one_line_refusal()


SHARD = "model-00002-of-00005.safetensors"
INDEX = "model.safetensors.index.json"
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        (SHARD, lambda content: POINTER, "Git LFS pointer"),
        ("tokenizer.model", lambda content: POINTER, "Git LFS pointer"),
        (SHARD, lambda content: content[:-1], "ends within tensor"),
        (SHARD, lambda content: content[:100], "ends within its header"),
        (SHARD, lambda content: b"", "ends before its header"),
        (SHARD, lambda content: b"<!DOCTYPE html>", "not a safetensors file"),
        (SHARD, lambda content: content.replace(b"w2.weight", b"w4.weight"), "but no shard has it"),
        ("config.json", lambda content: content[:-1] + b",}", "not valid JSON at line 1"),
        ("tokenizer.model", lambda content: content[:1001], "not a SentencePiece model"),
    ],
)
def test_a_damaged_file_is_named(name, damage, cause):
    path = mixtral().write() / name
    path.write_bytes(damage(path.read_bytes()))
    line = one_line_refusal()
    assert f"Tiny/{name}: " in line
    assert cause in line


def test_nothing_outside_the_folder_is_read():
    folder = mixtral().write()
    index = (folder / INDEX).read_text()
    (folder / SHARD).rename(SHARD)
    for outside in (f"../{SHARD}", str(Path(SHARD).absolute())):
        (folder / INDEX).write_text(index.replace(SHARD, outside))
        assert "outside the folder" in one_line_refusal()
    (folder / INDEX).write_text(index)
    (folder / SHARD).symlink_to(f"../{SHARD}")
    assert f"{SHARD}: this is a link to a file outside" in one_line_refusal()
    Path(SHARD).replace(folder / SHARD)
    (folder / "chat_template.jinja").rename("private.txt")
    (folder / "chat_template.jinja").symlink_to("../private.txt")
    assert "chat_template.jinja: this is a link to a file outside" in one_line_refusal()


def test_what_is_no_whole_checkpoint_says_what_it_is():
    folder = llama().write()
    shutil.copy(folder / "model.safetensors", folder / "consolidated.safetensors")
    assert "not one of the checkpoint's shards" in one_line_refusal("Tiny/consolidated.safetensors")
    (folder / "broken.gguf").write_text("not yet downloaded")
    assert "not a GGUF file" in one_line_refusal("Tiny/broken.gguf")
    assert "the same file as the input" in refusal("Tiny", "Tiny/tokenizer.json", "Q8_0")
    (folder / "tokenizer.json").unlink()
    assert "it has no tokenizer.json or tokenizer.model" in one_line_refusal()
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    assert "pytorch_model.bin: this is a pickle" in one_line_refusal("Tiny/pytorch_model.bin")
    (folder / "config.json").unlink()
    assert "such as Tiny/broken.gguf" in one_line_refusal()

    Path("Adapter").mkdir()
    write_shard(Path("Adapter/adapter_model.safetensors"), {"a.lora_A.weight": Stored("F32", (2, 2))})
    Path("Adapter/adapter_config.json").write_text("{}")
    assert "this is an adapter" in one_line_refusal("Adapter/adapter_model.safetensors")

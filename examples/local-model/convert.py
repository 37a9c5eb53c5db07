"""Turn a Granite 3 or SmolLM3 download into a 4-bit GGUF file: convert.py FOLDER OUTPUT.

Ollama cannot import Granite's safetensors, and the usual converter needs all of PyTorch.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import safetensors
from numpy.typing import NDArray
from tqdm import tqdm

Json = dict[str, Any]
Weights = NDArray[np.float32]

# llama.cpp's name for the way each family splits text before merging.
PRE_TOKENIZERS = {"granite": "refact", "smollm3": "smaug-bpe"}


def describe_network(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_dimension_count(head_size(config))
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    multipliers = {
        "attention_multiplier": writer.add_attention_scale,
        "embedding_multiplier": writer.add_embedding_scale,
        "logits_scaling": writer.add_logit_scale,
        "residual_multiplier": writer.add_residual_scale,
    }
    for key in multipliers.keys() & config.keys():
        multipliers[key](config[key])


def describe_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: Json) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    texts = [f"[PAD{index}]" for index in range(config["vocab_size"])]
    kinds = [gguf.TokenType.UNUSED] * len(texts)
    for text, index in tokenizer["model"]["vocab"].items():
        texts[index], kinds[index] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        texts[added["id"]], kinds[added["id"]] = added["content"], kind
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(PRE_TOKENIZERS[config["model_type"]])
    writer.add_token_list(texts)
    writer.add_token_types(kinds)
    writer.add_token_merges(gguf.SpecialVocab(folder, load_merges=True).merges)
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def head_size(config: Json) -> int:
    return int(config["hidden_size"] // config["num_attention_heads"])


def read_tensors(folder: Path) -> Iterator[tuple[str, Weights]]:
    for shard in sorted(folder.glob("*.safetensors")):
        for name, tensor in safetensors.deserialize(shard.read_bytes()):  # type: ignore[no-untyped-call]
            if tensor["dtype"] != "BF16":
                sys.exit(f"{name} is {tensor['dtype']}, and only BF16 can be converted")
            packed = np.frombuffer(tensor["data"], np.uint8)
            weights = gguf.dequantize(packed, gguf.GGMLQuantizationType.BF16)
            yield name, weights.reshape(tensor["shape"])


def pair_rotary_rows(weights: Weights, rows_per_head: int) -> Weights:
    """Transformers rotates row i with row i + half; llama.cpp rotates neighbours."""
    within_head = np.arange(rows_per_head).reshape(2, -1).T.ravel()
    head_starts = np.arange(0, len(weights), rows_per_head)
    return weights[np.add.outer(head_starts, within_head).ravel()]


def convert(folder: Path, output: Path) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    family = config["model_type"]
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH[family.upper()], config["num_hidden_layers"])
    writer = gguf.GGUFWriter(output, family)
    describe_network(writer, config)
    describe_tokenizer(writer, folder, config)
    for source, weights in tqdm(read_tensors(folder), desc="Converting", unit=" tensors"):
        name = names[source.removesuffix(".weight")]
        if name.endswith(("attn_q", "attn_k")):
            weights = pair_rotary_rows(weights, head_size(config))
        if weights.ndim == 1:
            kind = gguf.GGMLQuantizationType.F32
        elif name == "token_embd":
            kind = gguf.GGMLQuantizationType.Q8_0
        else:
            kind = gguf.GGMLQuantizationType.Q4_0
        writer.add_tensor(f"{name}.weight", gguf.quantize(weights, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))

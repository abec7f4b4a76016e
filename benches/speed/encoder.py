"""The encoder's peers.

`time MODEL IDS` times the bare forward passes of PyTorch and ONNX Runtime, in f32 on one thread, in sorted batches of the
size that suits each best. MODEL is a folder, and IDS a JSON file with each text's token ids. Prints a JSON list.

`make MODEL TEXTS` writes a model of Qwen3-Embedding-0.6B's shape with random weights, and a tokenizer trained on a JSON list of texts.
"""

import json
import sys
import tempfile
import time

import numpy
import onnxruntime
import tokenizers
import torch
import transformers

BATCH_SIZES = [1, 4, 16]
TEXTS_PER_TRIAL = 16


def make(folder, texts):
    cut = tokenizers.pre_tokenizers
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE())
    tokenizer.pre_tokenizer = cut.Sequence([cut.Digits(True), cut.ByteLevel(add_prefix_space=False)])
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=20000, special_tokens=["<end>"], initial_alphabet=cut.ByteLevel.alphabet(), show_progress=False)
    tokenizer.train_from_iterator(texts, trainer)
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing(single="$A <end>", special_tokens=[("<end>", 0)])
    config = transformers.Qwen3Config(
        vocab_size=20000, hidden_size=1024, intermediate_size=3072, num_hidden_layers=28, num_attention_heads=16, num_key_value_heads=8, head_dim=128, use_cache=False
    )
    torch.manual_seed(1)
    transformers.AutoModel.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    tokenizer.save(f"{folder}/tokenizer.json")


class LastStates(torch.nn.Module):
    def __init__(self, folder):
        super().__init__()
        self.model = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32, attn_implementation="eager")

    def forward(self, ids, mask):
        if self.model.config.model_type == "qwen3":
            # Padding comes last, where no token sees it. The library's own mask cannot be exported.
            places = torch.arange(ids.shape[1])
            mask = {"full_attention": (places[None, :] > places[:, None])[None, None] * -1e30}
        elif self.model.config.model_type == "bert":
            mask = (1 - mask)[:, None, None, :] * -1e30
        return self.model(input_ids=ids, attention_mask=mask).last_hidden_state


def padded(batch):
    rows = [(text + [0] * (len(batch[-1]) - len(text)), [1] * len(text) + [0] * (len(batch[-1]) - len(text))) for text in batch]
    return [numpy.array(part, dtype=numpy.int64) for part in zip(*rows)]


def timed(name, forward, texts):
    def seconds(texts, size):
        batches = [padded(texts[start : start + size]) for start in range(0, len(texts), size)]
        started = time.process_time()
        for batch in batches:
            forward(*batch)
        return time.process_time() - started

    trial = texts[len(texts) // 2 :][:TEXTS_PER_TRIAL]
    seconds(trial[:1], 1)
    best = min(BATCH_SIZES, key=lambda size: seconds(trial, size))
    return {"name": f"{name}, batches of {best}", "seconds": seconds(texts, best)}


@torch.no_grad()
def race(folder, texts):
    torch.set_num_threads(1)
    texts, model = sorted(texts, key=len), LastStates(folder).eval()
    peers = [timed(f"PyTorch {torch.__version__}", lambda *batch: model(*map(torch.from_numpy, batch)), texts)]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    with tempfile.TemporaryDirectory() as scratch:
        file, names = f"{scratch}/model.onnx", ["ids", "mask"]
        axes = {name: {0: "text", 1: "token"} for name in names}
        torch.onnx.export(model, tuple(map(torch.from_numpy, padded(texts[:2]))), file, input_names=names, dynamic_axes=axes, dynamo=False)
        session = onnxruntime.InferenceSession(file, options)
    used = [it.name for it in session.get_inputs()]
    peers.append(timed(f"ONNX Runtime {onnxruntime.__version__}", lambda *batch: session.run(None, dict(zip(used, batch))), texts))
    print(json.dumps(peers))


with open(sys.argv[3], encoding="utf-8") as file:
    {"make": make, "time": race}[sys.argv[1]](sys.argv[2], json.load(file))

"""Times ONNX Runtime's bare forward pass of MiniLM, in f32 on one thread, in sorted batches.

The argument is a JSON file with each text's token ids. Prints one JSON object.
"""

import json
import sys
import time

import numpy
import onnxruntime
from huggingface_hub import hf_hub_download

MODEL = "Xenova/all-MiniLM-L6-v2"
BATCH_SIZES = [1, 2, 4, 8, 16, 32]
TEXTS_PER_TRIAL = 96

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = options.inter_op_num_threads = 1
session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"), options)

with open(sys.argv[1], encoding="utf-8") as file:
    texts = sorted(json.load(file), key=len)


def inputs(batch):
    ids = numpy.array([text + [0] * (len(batch[-1]) - len(text)) for text in batch], dtype=numpy.int64)
    return {"input_ids": ids, "attention_mask": (ids != 0).astype(numpy.int64), "token_type_ids": 0 * ids}


def seconds(texts, size):
    batches = [inputs(texts[start : start + size]) for start in range(0, len(texts), size)]
    started = time.process_time()
    for batch in batches:
        session.run(None, batch)
    return time.process_time() - started


trial = texts[len(texts) // 2 :][:TEXTS_PER_TRIAL]
best = min(BATCH_SIZES, key=lambda size: seconds(trial, size))
result = {
    "version": onnxruntime.__version__,
    "batch": best,
    "seconds": seconds(texts, best),
    "tokens": sum(len(text) - 2 for text in texts),  # without [CLS] and [SEP]
}
print(json.dumps(result))

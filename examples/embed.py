#!/usr/bin/env python3
"""Writes the lines of a text file and their embeddings, by all-MiniLM-L6-v2, as a Parquet table.

It needs huggingface_hub, onnxruntime, pyarrow and tokenizers, and fetches the model once."""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnxruntime import InferenceSession
from tokenizers import Tokenizer

MODEL, COLUMNS, BATCH = "Xenova/all-MiniLM-L6-v2", 384, 64


def embed(lines: list[str], most_tokens: int) -> NDArray[np.float32]:
    """The mean of each line's token vectors, scaled to length 1."""
    session = InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(most_tokens)
    tokens = [encoding.ids for encoding in tokenizer.encode_batch(lines)]
    counts = np.array([len(ids) for ids in tokens])
    vectors = np.empty((len(lines), COLUMNS), np.float32)
    for count in np.unique(counts):  # lines of one length need no padding
        alike = np.flatnonzero(counts == count)
        for rows in np.split(alike, range(BATCH, len(alike), BATCH)):
            ids = np.array([tokens[row] for row in rows], np.int64)
            inputs = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            vectors[rows] = session.run(None, inputs)[0].mean(axis=1)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("table", type=Path)
    parser.add_argument("--tokens", type=int, default=256, help="the most to read of a line")
    options = parser.parse_args()
    lines = [line for line in options.text.read_text().splitlines() if line.strip()]
    column = pa.FixedSizeListArray.from_arrays(embed(lines, options.tokens).ravel(), COLUMNS)
    pq.write_table(pa.table({"text": lines, "embedding": column}), options.table)


if __name__ == "__main__":
    main()

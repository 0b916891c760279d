"""Two models beside their int8 forms, for `gpulore compare --quality`.

It needs transformers, and downloads them.
"""

import random
from pydoc_data.topics import topics

import torch
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer
from transformers.pytorch_utils import Conv1D

ENCODER, DECODER = "sentence-transformers/all-MiniLM-L6-v2", "distilbert/distilgpt2"
WORDS = " ".join(topics.values()).split()  # Python's own manual stands in for your data


def in_int8(model):
    return torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear}, dtype=torch.qint8)


def with_linear_layers(module):
    """GPT-2 keeps its products in a class of its own, which the quantiser would pass over."""
    for name, child in module.named_children():
        if isinstance(child, Conv1D):
            linear = torch.nn.Linear(*child.weight.shape)
            linear.weight.data, linear.bias.data = child.weight.T.contiguous(), child.bias.data
            setattr(module, name, linear)
        with_linear_layers(child)
    return module


def tokens(tokenizer, rows, length):
    starts = random.sample(range(len(WORDS) - length), rows)
    texts = [" ".join(WORDS[start : start + length]) for start in starts]
    return tokenizer(texts, truncation=True, max_length=length, return_tensors="pt")["input_ids"]


def embedding(model):
    return torch.no_grad()(lambda ids: model(ids).last_hidden_state.mean(1))


def logits(model):
    return torch.no_grad()(lambda ids: model(ids, use_cache=False).logits)


minilm, minilm_tokenizer = AutoModel.from_pretrained(ENCODER), AutoTokenizer.from_pretrained(ENCODER)
gpt2, gpt2_tokenizer = AutoModelForCausalLM.from_pretrained(DECODER), AutoTokenizer.from_pretrained(DECODER)
encoder, encoder_int8 = embedding(minilm), embedding(in_int8(minilm))
decoder, decoder_int8 = logits(with_linear_layers(gpt2)), logits(in_int8(gpt2))


def sentences():
    return tokens(minilm_tokenizer, 4, 32)


def prompt():
    return tokens(gpt2_tokenizer, 1, 48)

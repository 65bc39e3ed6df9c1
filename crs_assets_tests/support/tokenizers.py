"""Tokenizers of BERT's and GPT-2's kinds, learnt from a few texts, so nothing is downloaded."""


def word_pieces(texts, size, **settings):
    from transformers import BertTokenizer

    return BertTokenizer(model_max_length=512, **settings).train_new_from_iterator(texts, size)


def byte_pairs(texts, size):
    from transformers import GPT2Tokenizer

    return GPT2Tokenizer(model_max_length=1024).train_new_from_iterator(texts, size)

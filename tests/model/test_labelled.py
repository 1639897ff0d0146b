import shutil
from dataclasses import replace

import pandas as pd
import pytest
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

from ratecast_data.corpus import load_corpus
from ratecast_data.errors import RecipeError
from ratecast_data.text import sentences
from ratecast_model.checkpoint import load_checkpoint
from ratecast_model.training import teacher
from ratecast_model.training.human_stances import human_labelled_sentences
from ratecast_model.training.labelled import (
    GUIDANCE_LABELS,
    STANCE_LABELS,
    STANCE_SHARES,
    TAUGHT_LABELS,
    index_sentences,
    read_labels,
    sentence_key,
)
from ratecast_model.training.run import train


def test_a_label_is_a_name_or_three_percentages(corpus, tmp_path):
    index, file = index_sentences(corpus.documents), tmp_path / "labels.csv"
    first, second, *_ = index
    file.write_text(f"key,stance\n{first},hawkish\n\n{second},10,30,60\nabsent,dovish\n")
    found = read_labels(file, STANCE_SHARES, index)
    assert [sentence.shares for sentence in found] == [(0, 0, 1), (0.1, 0.3, 0.6)]
    file.write_text(f"key,stance\n{first},bullish\n")
    with pytest.raises(RecipeError, match=f"{first} needs three percentages or one of dovish"):
        read_labels(file, STANCE_SHARES, index)


def test_a_teacher_labels_the_fitted_years_but_no_sentence_of_a_test_set(
    recipe, toy_corpus, tmp_path, monkeypatch
):
    folder = shutil.copytree(toy_corpus, tmp_path / "corpus")
    documents = pd.read_parquet(folder / "documents/statements.parquet")
    template = "Prices and wages are climbing quickly, as {} have told the staff in detail."
    remarks = {2003: "grocers", 2005: "bakers", 2010: "tailors"}
    tested = "Inflation was a concern to nearly everyone whom the staff spoke with in the spring."
    for year, trade in remarks.items():
        at = documents.id == f"fomc-{year}-01-10"
        documents.loc[at, "text"] += f" {template.format(trade)} {tested}"
    documents.to_parquet(folder / "documents/statements.parquet")
    (folder / "stance").mkdir()
    pd.DataFrame({"sentence": [tested]}).to_parquet(folder / "stance/set.parquet")

    words = ["[PAD]", "[UNK]", "empty", "stalled", "Little", "winter", "wages", "climbing"]
    by_word = Tokenizer(models.WordLevel({word: i for i, word in enumerate(words)}, "[UNK]"))
    by_word.pre_tokenizer = pre_tokenizers.Whitespace()
    encoder = tmp_path / "encoder"
    PreTrainedTokenizerFast(tokenizer_object=by_word, pad_token="[PAD]").save_pretrained(encoder)
    shape = dict.fromkeys(("vocab_size", "hidden_size", "intermediate_size"), 16)
    config = BertConfig(num_hidden_layers=1, num_attention_heads=1, **shape)
    BertModel(config).save_pretrained(encoder)
    monkeypatch.setattr(teacher, "_BATCH_SIZE", 4)

    run = tmp_path / "run"
    train(replace(recipe, teacher=str(encoder)), load_corpus(folder), run)
    taught = pd.read_csv(run / "taught.csv", index_col="key", dtype={"key": str})
    lessons = {sentence_key(template.format(trade)): year for year, trade in remarks.items()}
    assert [lessons[key] for key in taught.index if key in lessons] == [2003]
    assert sentence_key(tested) not in taught.index
    assert taught.sum(axis=1).between(99, 101).all()
    assert load_checkpoint(run).figures["stance_sentences"] == 15 + len(taught)


def test_no_built_in_stance_is_of_a_sentence_that_people_labelled(data_dir):
    human = {
        sentence_key(sentence)
        for path in data_dir.glob("stance/*.parquet")
        for text in pd.read_parquet(path, columns=["sentence"]).sentence
        for sentence in (text, *sentences(text))
    }
    assert human
    for file in (STANCE_LABELS, TAUGHT_LABELS):
        assert human.isdisjoint(pd.read_csv(file, dtype=str).key)


def test_the_built_in_labels_are_found_in_the_corpus(data_dir):
    index = index_sentences(load_corpus(data_dir).documents)
    for file in (STANCE_LABELS, TAUGHT_LABELS, GUIDANCE_LABELS):
        assert pd.read_csv(file, dtype=str).key.map(index.__contains__).mean() > 0.99


def test_the_research_recipe_learns_from_no_test_sentence(data_dir):
    learned = {sentence_key(sentence.text) for sentence in human_labelled_sentences(data_dir)}
    rows = pd.concat(pd.read_parquet(path) for path in data_dir.glob("stance/*.parquet"))
    tested = rows[(rows.filter(like="split_") == "test").any(axis=1) & (rows.dataset != "combine")]
    assert len(learned) > 1000
    assert learned.isdisjoint(map(sentence_key, tested.sentence))

import gzip
import hashlib
import io
import os
import socket
import tarfile
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
import tensorflow_datasets as tfds

from keras_s2s.corpora import ReadOptions
from keras_s2s.corpora.direction import training_tfds
from keras_s2s.corpora.tfds import open_tfds
from keras_s2s.corpora.tfds.builders import Multi30k
from keras_s2s.corpora.tfds.builders.number_words import in_english, in_french, split_numbers
from keras_s2s.errors import RunError, UserError


@pytest.fixture(autouse=True)
def no_connections(monkeypatch):
    def refuse(*args, **kwargs):
        pytest.fail("tried to go online")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)


def store(data_dir, name, splits):
    """Prepare a stock builder, with its real features, from examples instead of its download."""
    builder = tfds.builder(name, data_dir=data_dir)
    builder._split_generators = lambda _: {split: enumerate(examples) for split, examples in splits.items()}
    builder.download_and_prepare(download_config=tfds.download.DownloadConfig(try_download_gcs=False))


def accept_as_published(monkeypatch, builder_class, folder):
    """Put the checksums of the files in `folder` in place of the real ones."""
    url_infos = {
        url: tfds.core.download.checksums.compute_url_info(folder / info.filename)
        for url, info in builder_class.url_infos.items()
        if (folder / info.filename).exists()
    }
    monkeypatch.setattr(builder_class, "url_infos", url_infos)


@pytest.mark.parametrize(
    ("name", "example"),
    [
        ("flores/neen", {"ne": "foreign", "en": "English"}),
        ("wmt19_translate/de-en", {"de": "foreign", "en": "English"}),
        ("mtnt/fr-en", {"src": "foreign", "dst": "English"}),
        (
            "tatoeba/tatoeba_de",
            {
                "source_sentence": "foreign\n",
                "target_sentence": "English\n",
                "source_language": "de",
                "target_language": "en",
            },
        ),
    ],
)
def test_each_shape_is_read_in_either_direction(tmp_path, name, example):
    store(tmp_path, name, {"valid": [example]})
    forward, backward = (
        open_tfds(name, data_dir=tmp_path),
        open_tfds(name, data_dir=tmp_path, source_lang="en"),
    )
    assert list(forward.split("validation")) == [("foreign", "English")]
    assert list(backward.split("dev")) == [("English", "foreign")]
    assert (forward.target_lang, backward.target_lang) == ("en", forward.source_lang)
    assert not forward.has_split("train")
    with pytest.raises(UserError, match="no train split; it has valid"):
        forward.split("train")


def test_a_language_may_be_absent_or_repeated_in_a_multilingual_set(tmp_path):
    talks = [{"en": "a", "fr": "b", "de": "c"}, {"en": "d", "de": "e"}, {"en": "f", "fr": ["g", "h"]}]
    name = "ted_multi_translate"
    store(tmp_path, name, {"train": [{"translations": talk, "talk_name": "t"} for talk in talks]})
    source = open_tfds(name, data_dir=tmp_path, source_lang="fr", target_lang="English")
    assert sorted(source.split("train")) == [("b", "a"), ("g", "f")]
    with pytest.raises(UserError, match="with `source_lang` and `target_lang`"):
        open_tfds(name, data_dir=tmp_path)


def test_a_damaged_prepared_file_is_reported(tmp_path):
    store(tmp_path, "flores/neen", {"test": [{"ne": "a", "en": "b"}]})
    (shard,) = tmp_path.rglob("*.tfrecord*")
    shard.write_bytes(shard.read_bytes()[:-3])
    with pytest.raises(UserError, match="damaged; delete"):
        list(open_tfds("flores/neen", data_dir=tmp_path).split("test"))


def test_the_stock_ted_builder_reads_a_manual_archive(tmp_path, monkeypatch, capsys):
    with tarfile.open(tmp_path / "qi18naacl-dataset.tar.gz", "w:gz") as archive:
        for split in ("train", "dev", "test"):
            for language, text in (("pt", "olá"), ("en", "hello")):
                data = f"{text} {split}\n".encode()
                member = tarfile.TarInfo(f"datasets/pt_to_en/{language}.{split}")
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    accept_as_published(monkeypatch, tfds.builder_cls("ted_hrlr_translate"), tmp_path)
    source = open_tfds("ted_hrlr_translate/pt_to_en", data_dir=tmp_path / "data", manual_dir=tmp_path)
    assert list(source.split("valid")) == [("olá dev", "hello dev")]
    assert capsys.readouterr().out == ""


def test_opus_reads_its_archive_and_has_only_german_training_pairs(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "de-en.txt.zip", "w") as archive:
        archive.writestr("EMEA.de-en.de", "Tablette\n")
        archive.writestr("EMEA.de-en.en", "tablet\n")
    accept_as_published(monkeypatch, tfds.builder_cls("opus"), tmp_path)
    source = open_tfds("opus/medical", data_dir=tmp_path / "data", manual_dir=tmp_path, source_lang="en")
    assert list(source.split("train")) == [("tablet", "Tablette")]
    assert not any(map(source.has_split, ["validation", "test"]))
    with pytest.raises(UserError, match="no config en-fr; it has medical, law, koran, IT, subtitles"):
        open_tfds("opus/en-fr", data_dir=tmp_path / "data")


def test_flores_reads_its_archive_and_has_no_training_pairs(tmp_path, monkeypatch):
    stem = "wikipedia_en_ne_si_test_sets"
    (tmp_path / stem).mkdir()
    for split in ("dev", "devtest"):
        for language in ("si", "en"):
            (tmp_path / stem / f"wikipedia.{split}.si-en.{language}").write_text(f"{split} {language}\n")
    with tarfile.open(tmp_path / f"{stem}.tgz", "w:gz") as archive:
        archive.add(tmp_path / stem, stem)
    accept_as_published(monkeypatch, tfds.builder_cls("flores"), tmp_path)
    source = open_tfds("flores/sien", data_dir=tmp_path / "data", manual_dir=tmp_path)
    assert list(source.split("validation")) == [("dev si", "dev en")]
    assert list(source.split("test")) == [("devtest si", "devtest en")]
    assert not source.has_split("train")


def test_mtnt_reads_its_tables_but_only_from_a_download(tmp_path, monkeypatch):
    with pytest.raises(UserError, match="leave out `manual_dir`"):
        open_tfds("mtnt/en-ja", data_dir=tmp_path / "data", manual_dir=tmp_path)
    for split in ("train", "valid", "test"):
        (folder := tmp_path / "MTNT" / split).mkdir(parents=True)
        (folder / f"{split}.en-ja.tsv").write_text(f"7\t{split} cat\t猫\n", encoding="utf-8")
    monkeypatch.setattr(tfds.download.DownloadManager, "download_and_extract", lambda *_: tmp_path)
    source = open_tfds("mtnt/en-ja", data_dir=tmp_path / "data", source_lang="ja")
    assert list(source.split("validation")) == [("猫", "valid cat")]


@pytest.mark.parametrize(
    ("name", "works"), [("flores/neen", True), ("mtnt/en-fr", False), ("opus/IT", False)]
)
def test_a_failed_download_suggests_a_manual_folder_only_where_one_works(tmp_path, monkeypatch, name, works):
    def fail(*_):
        raise tfds.download.DownloadError("no route")

    monkeypatch.setattr(tfds.download.DownloadManager, "download_and_extract", fail)
    with pytest.raises(RunError, match="no route") as failure:
        open_tfds(name, data_dir=tmp_path)
    assert ("manual_dir" in str(failure.value)) == works


def test_fine_tuning_and_its_validation_follow_the_parent_s_direction(tmp_path):
    store(tmp_path, "mtnt/fr-en", {"train": [{"src": "chat", "dst": "cat"}]})
    (tmp_path / "valid.tsv").write_text("fr\ten\nchien\tdog\n")
    parent = SimpleNamespace(source_lang="en", target_lang="fr")
    corpora = training_tfds("mtnt/fr-en", tmp_path / "valid.tsv", ReadOptions(), parent, data_dir=tmp_path)
    assert list(map(list, corpora)) == [[("cat", "chat")], [("dog", "chien")]]


@pytest.fixture
def small_multi30k(tmp_path):
    for stem in ("train", "val", "test_2016_flickr"):
        for language in ("en", "de"):
            text = "".join(f"{language}\r{index}\n" for index in range(30))
            (tmp_path / f"{stem}.{language}.gz").write_bytes(gzip.compress(text.encode()))
    return {"data_dir": tmp_path / "data", "manual_dir": tmp_path}


def test_multi30k_keeps_the_order_of_its_files(small_multi30k, tmp_path, monkeypatch):
    accept_as_published(monkeypatch, Multi30k, tmp_path)
    test = open_tfds("multi30k/de-en", **small_multi30k).split("test")
    assert list(test) == [(f"de {index}", f"en {index}") for index in range(30)]


def test_a_misnamed_manual_file_is_pointed_out(small_multi30k, tmp_path, monkeypatch):
    (tmp_path / "val.de.gz").write_bytes(gzip.compress(b"a size of its own\n"))
    accept_as_published(monkeypatch, Multi30k, tmp_path)
    (tmp_path / "val.de.gz").rename(tmp_path / "val.de (1).gz")
    with pytest.raises(UserError, match=r"needs val\.de\.gz in .*val\.de \(1\)\.gz has its size"):
        open_tfds("multi30k/en-de", **small_multi30k)


def test_a_manual_file_with_another_checksum_is_refused(small_multi30k):
    with pytest.raises(UserError, match=r"\.gz.*not the published one"):
        open_tfds("multi30k/en-de", **small_multi30k)


def test_the_published_multi30k_files_match_the_checksums():
    if not (folder := os.environ.get("KERAS_S2S_DATA")):
        pytest.skip("KERAS_S2S_DATA does not name a folder with multi30k/")
    files = Path(folder, "multi30k").glob("*.gz")
    published = {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in files}
    assert {info.filename: info.checksum for info in Multi30k.url_infos.values()} == published


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("multi30/en-de", {}, "did you mean multi30k"),
        ("multi30k/en-xx", {}, "no config en-xx; it has en-de"),
        ("multi30k/en-de", {"target_lang": "fr"}, "no text in fr"),
        ("multi30k/en-de", {"source_lang": "en", "target_lang": "en"}, "two different languages"),
        ("mnist", {}, "not a translation data set"),
        ("huggingface:wmt14", {}, "community data set"),
        ("my corpus.tsv", {}, "not a TFDS name"),
    ],
)
def test_a_wrong_request_is_refused_before_any_download(tmp_path, name, options, message):
    with pytest.raises(UserError, match=message):
        open_tfds(name, data_dir=tmp_path, **options)


@pytest.mark.parametrize(
    ("number", "english", "french"),
    [
        (0, "zero", "zéro"),
        (21, "twenty-one", "vingt et un"),
        (71, "seventy-one", "soixante et onze"),
        (77, "seventy-seven", "soixante-dix-sept"),
        (81, "eighty-one", "quatre-vingt-un"),
        (91, "ninety-one", "quatre-vingt-onze"),
        (180, "one hundred eighty", "cent quatre-vingts"),
        (200, "two hundred", "deux cents"),
        (201, "two hundred one", "deux cent un"),
        (1001, "one thousand one", "mille un"),
        (3000, "three thousand", "trois mille"),
        (21_000, "twenty-one thousand", "vingt et un mille"),
        (80_080, "eighty thousand eighty", "quatre-vingt mille quatre-vingts"),
        (300_300, "three hundred thousand three hundred", "trois cent mille trois cents"),
    ],
)
def test_numbers_are_spelled_as_the_grammars_say(number, english, french):
    assert (in_english(number), in_french(number)) == (english, french)


def test_number_words_has_disjoint_splits_of_every_magnitude(tmp_path):
    source = open_tfds("number_words", data_dir=tmp_path)
    train, validation, test = (list(source.split(name)) for name in ("train", "validation", "test"))
    assert (len(train), len(validation), len(test)) == (20_000, 500, 500)
    assert len({pair.source for pair in train + validation + test}) == 21_000
    assert ("zero", "zéro") in train
    assert test == list(source.split("test"))
    assert {len(str(number)) for number in split_numbers()["train"]} == {1, 2, 3, 4, 5, 6}

import pytest
import sentencex

from keras_s2s.text.sentences import split_sentences


@pytest.mark.parametrize(
    "language", ["de", "deu", "ger", "German", "Deutsch", "deu_Latn", "German (Austria)"]
)
def test_a_language_has_its_rules_however_it_is_spelled(language):
    sentences = ["Sie kam am 3. Mai.", "Er ging."]
    assert split_sentences(" ".join(sentences), language) == sentences


@pytest.mark.parametrize("unit", ["“Go (on. ", "«no [end ", "„"])
def test_ten_times_the_unclosed_marks_are_ten_times_the_work(monkeypatch, unit):
    segment, work = sentencex.segment, []

    def counted(language, text):
        # The library searches from each unclosed mark to the end of what it is given.
        work[-1] += sum(map(text.count, "“(«[„")) * len(text)
        return segment(language, text)

    monkeypatch.setattr(sentencex, "segment", counted)
    for count in (2000, 20_000):
        work.append(0)
        split_sentences(f"Well. {unit * count}end", "en")
    assert 9 < work[1] / work[0] < 12


def test_a_long_text_of_quotations_is_split_as_a_short_one_is():
    sentences = ['"Stay here."', "Dr. Lee (a vet) left.", 'She said "no" twice.', "“Why?”", "It's late!"]
    assert split_sentences(" ".join(sentences), "en") == sentences
    assert split_sentences(" ".join(sentences * 400), "en") == sentences * 400

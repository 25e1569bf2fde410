import pytest

from training.clean_en_fr import clean, cleaned


@pytest.mark.parametrize(
    ("noisy", "expected"),
    [
        (
            ("(DE) - This minute' s work’s done?", "(DE) L' uvre d’aujourd' hui: un cur, des v?ux?"),
            ("This minute's work's done?", "L'œuvre d'aujourd'hui : un cœur, des vœux ?"),
        ),
        (
            ("in writing. - (PL) Mr Ek - he is right.", "au nom du groupe PPE-DE. - M. Ek - il a raison."),
            ("Mr Ek - he is right.", "M. Ek - il a raison."),
        ),
        (
            ("The Members' seats at 10:30.", "Vu sur les murs, il est pauvre à 10:30, ma soeur."),
            ("The Members' seats at 10:30.", "Vu sur les murs, il est pauvre à 10:30, ma sœur."),
        ),
        (
            ("Say ‘yes’ to the 'people's euro'.", 'Dites «oui» à l\' " euro du peuple".'),
            ('Say "yes" to the "people\'s euro".', "Dites « oui » à l'« euro du peuple »."),
        ),
        (
            ("No,' he said, 'not now.", 'Non", dit-il, "pas maintenant.'),
            ("No,' he said, 'not now.", 'Non", dit-il, "pas maintenant.'),
        ),
    ],
)
def test_the_noise_of_the_proceedings_is_mended_and_sound_words_stay(noisy, expected):
    assert cleaned(noisy, "europarl") == expected


def test_repeats_held_out_sentences_and_english_that_teaches_nothing_are_left_out(tmp_path):
    row = "one two three four five six seven eight"
    files = {
        "tatoeba/en-fr.train.tsv": "I run.\tJe cours.\nIt’s hot.\tC’est chaud.\nI see!\tJe vois !\n",
        "software/en-fr.train.tsv": "It's hot.\tC'est chaud.\n- Open it\t- Ouvrez-le\n",
        "europarl/en-fr.train.tsv": "I am running.\tJe cours!\nWe vote.\tNous votons.\n",
        "flores/en-fr.test.tsv": f"i run\tje cours\nSay {row}.\tComptez.\n",
        "more/europarl-rare/en-fr.train.tsv": f"{row}!\tUn, deux.\nBut.\tL' autre.\nCarrots\tDes carottes\n",
        "more/terms/en-fr.train.tsv": "".join(
            f"we all vote {number}\tvote {number}\n" for number in range(30)
        ),
        "more/wordnet/en.txt": f"we all vote, we vote\nwe all vote for owls\nan owl\nthen {row}\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
    fates = clean(tmp_path, tmp_path / "out")
    found = {path.name: path.read_text(encoding="utf-8") for path in (tmp_path / "out").iterdir()}
    assert "\nthanks\tmerci\n" in found.pop("first_words.tsv")
    assert found == {
        "tatoeba.tsv": "It's hot.\tC'est chaud.\nI see!\tJe vois !\n",
        "software.tsv": "- Open it\t- Ouvrez-le\n",
        "europarl.tsv": "We vote.\tNous votons.\n",
        "europarl-rare.tsv": "But.\tL'autre.\n",
        "terms.tsv": files["more/terms/en-fr.train.tsv"],
        "wordnet.en": "We all vote for owls.\n",
    }
    assert fates["software"] == {"repeated": 1, "kept": 1}
    assert fates["wordnet"] == {"known": 1, "kept": 1, "short": 1, "held out": 1}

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


def test_repeats_and_held_out_sentences_are_left_out(tmp_path):
    files = {
        "tatoeba/en-fr.train.tsv": "I run.\tJe cours.\nIt’s hot.\tC’est chaud.\nI see!\tJe vois !\n",
        "software/en-fr.train.tsv": "It's hot.\tC'est chaud.\n- Open it\t- Ouvrez-le\n",
        "europarl/en-fr.train.tsv": "I am running.\tJe cours!\nWe vote.\tNous votons.\n",
        "flores/en-fr.test.tsv": "i run\tje cours\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text, encoding="utf-8")
    fates = clean(tmp_path, tmp_path / "out")
    assert {path.stem: path.read_text(encoding="utf-8") for path in (tmp_path / "out").iterdir()} == {
        "tatoeba": "It's hot.\tC'est chaud.\nI see!\tJe vois !\n",
        "software": "- Open it\t- Ouvrez-le\n",
        "europarl": "We vote.\tNous votons.\n",
    }
    assert fates["software"] == {"repeated": 1, "kept": 1}

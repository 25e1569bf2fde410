"""Awkward inputs, and requests that put them to each signature."""

import base64

import numpy as np

ODD_TEXTS = [
    "the red cat sees a dog.",
    "summer été e\u0301te\u0301 ça Ångström.",
    "the cat 🐈 likes 👩‍👩‍👧 and 猫.",
    "\u00a0 the\u2003big\u3000dog \t sees\u2028a\u202fbird\r here.\u0085",
    "\ufeffa\x00 b\x07ird\ufffd.",
    '<script>alert(1)</script> </s> <unk> \u2581 "\\',
    "the cat. a dog. the bird.",
    "",
    " \t ",
    "the big dog and " * 40,
]
# 253 words, which is several times what the model reads at once.
LONG_REQUEST = " ".join(["the big dog sees a red cat and a bird here."] * 23)
RUNNING_TEXTS = [
    "the cat sees a dog. a bird likes the summer.\n\n  the big dog. a red cat.\r\n",
    "# the cat\n- a big dog\n- the red bird.\n1. a cat\n\t* 12 *\n",
    'the <b>red cat</b> sees <a href="/x?a=1">a <i>big</i> dog</a>.<br>a bird &amp; a cat.',
    "the {NAME} likes %1$s and ${HOME}. a dog sees https://example.org/a_(b) and cat@example.com here.",
    "the cat sees 1,250.5 and 12 here. a dog likes 192.168.0.1 and -5.",
    "THE CAT SEES A SUMMER. The Big Dog Sees A Cat. a RED bird.",
    "the cat sees {n, plural, one {a dog} other {a bird}} here.",
    "the dog likes 東京 🙂 a cat.",
    "the cat.",
    "",
    " \n\n",
    "the big dog sees a cat, " * 20 + "here.",
    # More sentences than a graph searches at once.
    "A cat. The dog. " * 35,
    LONG_REQUEST,
]
_NOT_UTF8 = [b"the \xff\xfecat.", b"a dog\xe2\x82", b"\xed\xa0\x80the bird.", b"\xc0\x80"]
ODD_BYTES = [text.encode() for text in ODD_TEXTS] + _NOT_UTF8

_CONSTRAINTS = [
    (b"the cat.", b"", b""),
    (b"the cat.", b"un", b""),
    (b"the cat sees a dog.", b"", b"oiseau\t\t rouge "),
    (b"the cat.", b"un \xff", "été".encode() + b"\xfe"),
    (b"", b"le", b"chat"),
    (b"the dog.", b"", b"chien\t" + b"z" * 300),
    (b"the cat.", b"", b"chat\t" * 32 + b"rouge"),
    (b"a bird.", b"le " * 100, "猫".encode()),
]
_TEXTS = {"text": ODD_BYTES + [text.encode() for text in RUNNING_TEXTS]}
COLUMNS = {
    "serving_default": _TEXTS,
    "detailed": _TEXTS,
    "n_best": _TEXTS,
    "constrained": dict(
        zip(("text", "prefix", "terms"), map(list, zip(*_CONSTRAINTS, strict=True)), strict=True)
    ),
    "score": {"text": ODD_BYTES, "target": [b"le chat rouge voit un chien.", *reversed(ODD_BYTES[1:])]},
}


def as_request(signature, columns):
    inputs = {
        name: [{"b64": base64.b64encode(value).decode()} for value in column]
        for name, column in columns.items()
    }
    return {"signature_name": signature, "inputs": inputs}


def run_signature(saved_model_translator, signature, columns):
    """What the SavedModel itself answers, as lists by output name."""
    import tensorflow as tf

    function = saved_model_translator.backend.loaded.signatures[signature]
    outputs = function(**{name: tf.constant(column, tf.string) for name, column in columns.items()})
    decode = np.frompyfunc(bytes.decode, 1, 1)
    return {
        name: (decode(tensor.numpy()) if tensor.dtype == tf.string else tensor.numpy()).tolist()
        for name, tensor in outputs.items()
    }


def assert_same_outputs(outputs, expected):
    """`outputs` may be a REST reply's, in which a single output has no name."""
    if isinstance(outputs, list):
        [name] = expected
        outputs = {name: outputs}
    assert outputs.keys() == expected.keys()
    for name, values in expected.items():
        if name in ("scores", "log_probs", "log_prob", "confidence"):
            np.testing.assert_allclose(outputs[name], values, rtol=1e-4, atol=1e-3, err_msg=name)
        else:
            assert outputs[name] == values, name

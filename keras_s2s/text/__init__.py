"""The rules of text: characters, spans, sentences, layout and case. They know no tokenizer and no model."""

"""Text as the model sees it: normalised, split and tokenised. It knows no file format and no model."""

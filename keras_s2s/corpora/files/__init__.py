"""From bytes to text and lines: compression, encodings, line ends and limits."""

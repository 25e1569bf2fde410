"""`python -m keras_s2s`."""

from keras_s2s.cli.main import main

main()

"""/translate and TF Serving's REST API over any model, with a page to try it. It imports no TensorFlow."""

from keras_s2s.server.app import create_app
from keras_s2s.server.limits import ServerSettings
from keras_s2s.server.running import bind, serve

__all__ = ["ServerSettings", "bind", "create_app", "serve"]

# TF Serving with an exported model inside.
#   docker build --build-context model=out/savedmodel -t translator serving
# For a GPU, add --build-arg TAG=2.20.0-gpu.
ARG TAG=2.20.0
FROM tensorflow/serving:${TAG}

# The server runs as nobody, who must be able to read files that were written under a strict umask.
COPY --chown=65534:65534 models.config batching.config monitoring.config /etc/translator/
COPY --chown=65534:65534 --from=model . /models/translator/
USER 65534:65534

# On a recent GPU, the coarser rounding of TF32 products can change a translation.
ENV NVIDIA_TF32_OVERRIDE=0

EXPOSE 8500 8501
# The image's own entry point is a shell script, which would stand between the server and its signals.
ENTRYPOINT ["tensorflow_model_server", \
  "--port=8500", \
  "--rest_api_port=8501", \
  "--model_config_file=/etc/translator/models.config", \
  "--enable_batching=true", \
  "--batching_parameters_file=/etc/translator/batching.config", \
  "--monitoring_config_file=/etc/translator/monitoring.config"]

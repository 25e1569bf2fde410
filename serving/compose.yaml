# MODEL=$PWD/out/savedmodel docker compose -f serving/compose.yaml --profile cpu up --build
x-common: &common
  # Neither port has authentication, so both stay on loopback.
  ports:
    - 127.0.0.1:8500:8500
    - 127.0.0.1:8501:8501
  # Mounted over the image's copy, so that a new export is served without a new build.
  volumes:
    - type: bind
      source: &model ${MODEL:?set MODEL to the absolute path of the folder of numbered versions}
      target: /models/translator
      read_only: true
  # Stopping could otherwise wait for a kill, as process 1 ignores signals that it has no handler for.
  init: true
  restart: unless-stopped

x-build: &build
  context: .
  additional_contexts:
    model: *model

services:
  cpu:
    <<: *common
    profiles: [cpu]
    image: translator:cpu
    build: *build

  gpu:
    <<: *common
    profiles: [gpu]
    image: translator:gpu
    build:
      <<: *build
      args:
        TAG: 2.20.0-gpu
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]

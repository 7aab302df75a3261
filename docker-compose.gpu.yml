# docker compose -f docker-compose.yml -f docker-compose.gpu.yml up
# The API loads no model and only queues; the worker scores on a GPU.
services:
  api:
    environment:
      LINGDRIFT_LOAD_MODEL: "false"

  worker:
    build:
      context: .
      args: {TORCH: cuda}
    environment:
      LINGDRIFT_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}

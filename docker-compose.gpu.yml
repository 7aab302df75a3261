# docker compose -f docker-compose.yml -f docker-compose.gpu.yml up
# The API loads no model and only queues; the worker scores on a GPU.
# With --scale worker=N, each worker sees every card and takes the one that the fewest others have.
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
      LINGDRIFT_GPU_LOCKS: /run/gpus
    volumes: [gpu-locks:/run/gpus]
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu]}

volumes:
  gpu-locks:

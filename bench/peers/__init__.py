"""The same layers and models in PyG, DGL and cuDNN, boosted trees, and their inputs."""

"""TensorFlow Datasets, without TensorFlow. Importing `rct_jax.data.tfds.builders` registers our corpora."""

"""Examples on disk and on their way to a model: TFRecords, their manifest, and tf.data pipelines."""

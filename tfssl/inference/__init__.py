"""Using a model: the `Localizer`, its results, and evaluation. TensorFlow loads only for a model that needs it."""
